"""Results as the keys of --json."""

from dataclasses import asdict
from typing import Any

from svmqp.optimality.report import CONDITIONS, KKTReport
from svmqp.solving.solution import Solution


def report_record(report: KKTReport) -> dict[str, Any]:
    names = ("ok", "tol", "gap", "primal_objective", "dual_objective", *CONDITIONS)
    return {name: getattr(report, name) for name in names} | {"findings": list(map(asdict, report.findings))}


def solution_record(s: Solution) -> dict[str, Any]:
    names = ("status", "side", "method", "solver", "solver_status", "objective", "b", "b_interval", "margin", "radius")
    sizes = {"n_points": len(s.beta), "n_features": s.model.width, "n_support": len(s.support)}
    vectors = {"w": s.w, "support": s.support, **s.multipliers}
    problem = {"problem": s.formulation.describe(s.model.kernel), "classes": s.model.classes, "seconds": s.seconds}
    return {name: getattr(s, name) for name in names} | sizes | report_record(s.kkt) | problem | vectors
