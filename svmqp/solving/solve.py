"""State, solve, check."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.backends import Backend, Claim, backend
from svmqp.data import Data
from svmqp.errors import BackendError, InputError, NotCertifiedWarning
from svmqp.formulations import Formulation
from svmqp.formulations.base import require_room
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.checker import judge
from svmqp.optimality.report import Finding, KKTReport, relative_gap
from svmqp.optimality.standard_form import StandardForm
from svmqp.optimality.witness import refute_separability
from svmqp.solving.iterate import Iterate
from svmqp.solving.polish import polish, snapped
from svmqp.solving.settings import Settings
from svmqp.solving.solution import Solution, quantities
from svmqp.solving.whole import solve_whole

AUTOMATIC = ("clarabel", "osqp")


def solve(
    svm: Formulation,
    X: Any,
    y: Any = None,
    side: str = "dual",
    solver: str = "auto",
    method: str = "auto",
    tol: float = 1e-8,
    sample_weight: Any = None,
    time_limit: float | None = None,
    raw: bool = False,
    options: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve one side of a problem, and check the answer.

    `solver` is "auto" or one of `solvers()`, and `options` are that backend's own. `tol` bounds the scaled KKT
    residuals. `raw=True` leaves out the conditioning, the tuned options and the polish, and shows the backend as plain
    cvxpy would. An answer that is not certified comes with a NotCertifiedWarning.
    """
    settings = Settings(
        side=side, solver=solver, method=method, tol=tol, time_limit=time_limit, raw=raw, options=options
    )
    solution = solve_data(svm, data_for(svm, X, y, sample_weight), settings)
    warn_unless_certified(solution)
    return solution


def require_formulation(svm: Any) -> None:
    if not isinstance(svm, Formulation):
        raise InputError(f"The first argument must be a formulation such as SoftMargin(C=1), not {svm!r}.")


def data_for(svm: Formulation, X: Any, y: Any, sample_weight: Any) -> Data:
    require_formulation(svm)
    return svm.data(X, y, sample_weight)


def solve_data(svm: Formulation, data: Data, settings: Settings) -> Solution:
    """`solve` for data that are already checked. It does not warn."""
    require_room(data, settings.side)
    form = svm.standard_form(data)
    assert form is not None
    _ = form.gram.negativity
    names = AUTOMATIC[: 1 if settings.raw else None] if settings.solver == "auto" else (settings.solver,)
    tried: list[Solution | Claim] = []
    for name in names:
        tried.append(outcome := _attempt(svm, form, backend(name), settings))
        if isinstance(outcome, Solution) and outcome.status != "inaccurate":
            break
        refute_separability(form)
    return _best(tried)


def _attempt(svm: Formulation, form: StandardForm, solver: Backend, settings: Settings) -> Solution | Claim:
    solver.require(form, settings.side)
    attempt = solve_whole(svm, form, solver, settings)
    claim, answer = attempt.claim, attempt.answer
    if answer is None and not claim.limited:
        return claim
    unpolished_gap = np.nan if answer is None else relative_gap(*answer.objectives)
    if answer is None or not settings.raw:
        if answer is None or claim.limited:
            iterate = Iterate(form, np.zeros(len(form.sign)) if answer is None else answer.u)
        else:
            iterate = polish(form, snapped(answer), settings.deadline)
        answer = Candidate(form, iterate.u, settings.tol, w=iterate.product.w)
    report = judge(answer, settings.gap_tol)
    seconds = time.perf_counter() - settings.began
    return Solution(
        formulation=svm,
        status=verdict(report, claim.limited or settings.remaining() == 0),
        side=settings.side,
        method="whole",
        solver=claim.solver,
        solver_status=claim.status,
        objective=getattr(report, f"{settings.side}_objective"),
        kkt=report,
        iterations=claim.iterations,
        seconds=seconds,
        unpolished_gap=unpolished_gap,
        bounds=np.array([[report.primal_objective, report.dual_objective, report.gap, seconds]]),
        **quantities(answer),
    )


def verdict(report: KKTReport, limited: bool) -> str:
    if report.ok:
        return "optimal"
    if not report.convex and report.violation <= report.tol:
        return "stationary"
    return "stopped" if limited else "inaccurate"


def _best(tried: list[Solution | Claim]) -> Solution:
    """The best of the attempts, with a note of the others."""

    def outcome(attempt: Solution | Claim) -> str:
        return f"{attempt.solver} ({attempt.status})"

    solutions = [attempt for attempt in tried if isinstance(attempt, Solution)]
    if not solutions:
        raise BackendError(
            f"No answer came from {' or '.join(map(outcome, tried))}, and nothing shows that the problem has none. "
            "Try another solver, the other side, or scaled features.",
            tried[-1].status,
        )
    best = min(solutions, key=lambda s: (not s.kkt.ok, s.kkt.violation))
    if len(tried) > 1:
        note = Finding("second-backend", f"solver='auto' tried {', then '.join(map(outcome, tried))}.")
        best = replace(best, kkt=replace(best.kkt, findings=(*best.kkt.findings, note)))
    return best


def warn_unless_certified(solution: Solution) -> None:
    if solution.status != "optimal":
        advice = {
            "inaccurate": "Try raw=False, another solver, the other side, scaled features or a larger tol.",
            "stopped": "Raise the limit to go on to the optimum.",
            "stationary": "Try a positive semidefinite kernel.",
        }
        reason = solution.kkt.findings[0].message if solution.kkt.findings else ""
        message = f"The answer is not certified ({solution.status}). {reason} {advice[solution.status]}"
        warnings.warn(message, NotCertifiedWarning, stacklevel=3)
