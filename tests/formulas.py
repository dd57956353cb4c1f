"""Read a printed formula back and evaluate it, with nothing from the code that wrote it."""

import re

import numpy as np

PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
CLOSING = {"(": ")", "[": "]", "{": "}", "|": "|"}
FUNCTIONS = {"max": np.maximum, "log": np.log, "exp": np.exp}


def lowered(k):
    return str(k).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


class Reader:
    """`names` gives each symbol a value or a function. Symbols with ᵢ are columns, and those with ⱼ are rows."""

    def __init__(self, formula, names):
        self.names, self.bars = FUNCTIONS | {"½": 0.5} | names, 0
        symbols = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        self.tokens = [*re.findall(rf"{symbols}|Σ[ᵢⱼ]|[\d.]+|[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+|\S", formula.replace("…", "")), "end"]

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens[0] in wanted else None

    def sum(self):
        total = -self.product() if self.take("−") else self.product()
        while sign := self.take("+", "−"):
            total = total + (1 if sign == "+" else -1) * self.product()
        return total

    def product(self):
        value = self.power()
        while self.tokens[0] not in ("end", *"+−)]},=≤≥", *"|" * self.bars):
            self.take("×")
            value = value / self.power() if self.take("/") else value * self.power()
        return value

    def power(self):
        value = self.atom()
        if self.take("^"):
            return value ** self.atom()
        return value ** int(self.tokens.pop(0).translate(PLAIN)) if self.tokens[0][0] in "⁰¹²³⁴⁵⁶⁷⁸⁹⁻" else value

    def atom(self):
        token = self.tokens.pop(0)
        if token in ("Σᵢ", "Σⱼ"):
            return np.sum(self.product(), axis="ᵢⱼ".index(token[1]), keepdims=True)
        if token == "√":
            return np.sqrt(self.atom())
        if token in CLOSING:
            self.bars += token == "|"
            values = [self.sum()]
            while self.take(","):
                values.append(self.sum())
            assert self.take(CLOSING[token])
            self.bars -= token == "|"
            return abs(values[0]) if token == "|" else values if values[1:] else values[0]
        value = self.names[token] if token in self.names else float(token)
        if callable(value):
            arguments = self.atom()
            return value(*arguments) if isinstance(arguments, list) else value(arguments)
        return value


def evaluate(formula, names=None):
    reader = Reader(formula, names or {})
    value = reader.sum()
    assert reader.tokens == ["end"], formula
    return np.squeeze(value)


def holds(relation, names, tol=1e-6):
    """Whether a chain such as 0 ≤ αᵢ, αᵢ* ≤ C is true."""
    parts = re.split(" ([=≤≥]) ", relation)
    sides = [[evaluate(one, names) for one in side.split(", ")] for side in parts[::2]]
    excess = {"=": abs, "≤": lambda d: d, "≥": lambda d: -d}
    return all(
        np.all(excess[sign](a - b) <= tol)
        for sign, left, right in zip(parts[1::2], sides, sides[1:], strict=False)
        for a in left
        for b in right
    )
