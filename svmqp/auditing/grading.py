"""Is this solver right?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmqp.arrays import require_tol, require_whole
from svmqp.auditing.cases import Attempt, Case, Fit, attempt, cases
from svmqp.auditing.verify import verify
from svmqp.errors import InputError
from svmqp.formatting import Summary
from svmqp.formulations import SoftMargin

DEFAULT_TOL = 0.02  # the simplified SMO of many courses stops well short of its own tolerance of 0.001


class Mark(NamedTuple):
    case: str
    passed: bool
    violation: float = np.nan
    finding: str = ""
    message: str = ""


@dataclass(frozen=True, repr=False)
class Grade(Summary):
    """`passed` says that every case did. `table` has a row a case, with the cause of each failure."""

    marks: tuple[Mark, ...]
    tol: float

    @property
    def passed(self) -> bool:
        return all(mark.passed for mark in self.marks)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.marks)

    def _headline(self) -> str:
        count = f"{sum(mark.passed for mark in self.marks)} of {len(self.marks)} cases"
        return f"{'Passed' if self.passed else 'Failed'}: {count} are right at tolerance {self.tol:g}"

    def _table(self) -> pd.DataFrame:
        return self.table.drop(columns="message")

    def _notes(self) -> Iterable[str]:
        """Each cause once, on the first case that shows it."""
        first: dict[str, str] = {}
        for mark in self.marks:
            if not mark.passed:
                first.setdefault(mark.finding, f"{mark.case}: {mark.message}")
        return first.values()


def grade(fit: Fit, seed: int = 0, tol: float = DEFAULT_TOL) -> Grade:
    """Run a soft margin solver on cases that are built to expose faults, and check each answer.

    `fit(X, y, C, kernel)` gets labels y = ±1 and a function `kernel(A, B)` that gives the Gram matrix. It returns
    `(alpha, b)`, with 0 ≤ α ≤ C and f(x) = Σαᵢyᵢ K(xᵢ, x) + b. `tol` bounds the scaled KKT residuals.
    """
    if not callable(fit):
        raise InputError(f"fit must be a function fit(X, y, C, kernel) that returns (alpha, b), not {fit!r}.")
    paper = examination(seed, tol)
    return marked(paper, [attempt(fit, case) for case in paper], tol)


def examination(seed: int, tol: float) -> list[Case]:
    """The cases, once the settings are known to be usable."""
    require_tol(tol)
    require_whole("seed", seed, 0)
    return cases(seed)


def marked(paper: Sequence[Case], attempts: Sequence[Attempt], tol: float) -> Grade:
    return Grade(tuple(_mark(case, answer, tol) for case, answer in zip(paper, attempts, strict=True)), tol)


def _mark(case: Case, answer: Attempt, tol: float) -> Mark:
    if isinstance(answer[0], str):
        return Mark(case.name, False, np.nan, answer[0], str(answer[1]))
    alpha, b = answer[0], float(answer[1])
    if (largest := max(abs(alpha).max(), abs(b))) > 1e100:  # too large to square
        return Mark(case.name, False, np.nan, "malformed", f"The solver diverged: it returned {largest:.3g}.")
    report = verify(SoftMargin(C=case.C, kernel=case.kernel), case.X, case.y, alpha=alpha, b=b, tol=tol)
    if report.ok:
        return Mark(case.name, True, report.violation)
    return Mark(case.name, False, report.violation, report.findings[0].code, report.findings[0].message)
