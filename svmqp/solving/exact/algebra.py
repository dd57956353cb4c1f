"""Linear algebra without rounding.

Every operation on Fractions costs a greatest common divisor, so the inner loops work on integers with one scale.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np

from svmqp.arrays import Array


def zeros(shape: Any) -> Array:
    return np.full(shape, Fraction(0), dtype=object)


def finite(value: Any) -> bool:
    return abs(value) != math.inf


@dataclass(frozen=True, eq=False)
class Integers:
    """An array of fractions, as Python's integers times one positive scale."""

    entries: Array
    scale: Fraction

    @classmethod
    def of(cls, values: Array) -> Self:
        common = math.lcm(*{value.denominator for value in values.flat})
        entries = [value.numerator * (common // value.denominator) for value in values.flat]
        return cls(np.array(entries, dtype=object).reshape(values.shape), Fraction(1, common))

    @classmethod
    def reduced(cls, entries: Array, scale: Fraction) -> Self:
        """With the entries' common factor moved into the scale, which is what keeps them short."""
        common = math.gcd(*entries.flat) or 1
        return cls(entries // common, scale * common)

    def times(self, values: Array) -> Array:
        other = Integers.of(values)
        return self.entries @ other.entries * (self.scale * other.scale)


class NotSemidefinite(ArithmeticError):
    """Elimination met a negative pivot, or a zero pivot in a row that is not zero."""


class Elimination:
    """Gaussian elimination of a positive semidefinite matrix H, which it proves to be one.

    Such a matrix needs no exchange of rows: a zero pivot has a zero row, and its column depends on the earlier ones.
    """

    def __init__(self, H: Integers) -> None:
        self.size = len(H.entries)
        self.rows: dict[int, Integers] = {}  # of the triangular factor, from the diagonal on
        self.dependent: list[int] = []
        i, j = np.triu_indices(self.size)
        rest = Integers.reduced(H.entries[i, j], H.scale)  # the upper triangle, row after row
        for k in range(self.size):
            row, below = np.split(rest.entries, [self.size - k])
            i, j = i[len(row) :], j[len(row) :]
            if row[0] > 0:
                self.rows[k] = Integers(row.copy(), rest.scale)
                rest = Integers.reduced(row[0] * below - row[i - k] * row[j - k], rest.scale / row[0])
            elif any(row):
                raise NotSemidefinite
            else:
                self.dependent.append(k)
                rest = Integers(below, rest.scale)

    def solve(self, right: Array) -> tuple[Array, bool]:
        """(x, True) with Hx = right. If there is no such x, the proof of that: (x, False) with Hx = 0 < x·right."""
        rest, reduced = Integers.of(right), zeros(self.size)
        for k in range(self.size):
            first, below = rest.entries[0], rest.entries[1:]
            reduced[k] = first * rest.scale
            if k in self.rows:
                row = self.rows[k].entries
                rest = Integers.reduced(row[0] * below - row[1:] * first, rest.scale / row[0])
            elif first:
                return self.null_vector(k) * (1 if first > 0 else -1), False
            else:
                rest = Integers(below, rest.scale)
        return self._substitute(zeros(self.size), reduced), True

    def null_vector(self, k: int) -> Array:
        """The x with Hx = 0 that is 1 at the dependent column k, and 0 at the other dependent columns."""
        x = zeros(self.size)
        x[k] += 1
        return self._substitute(x, zeros(self.size))

    def _substitute(self, x: Array, right: Array) -> Array:
        for k, row in reversed(self.rows.items()):
            x[k] = (right[k] - row.times(x[k:])) / (row.entries[0] * row.scale)
        return x
