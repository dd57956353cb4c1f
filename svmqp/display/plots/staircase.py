"""The KKT conditions as a picture, and the distribution of the margins."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp.arrays import Array
from svmqp.display.plots import style
from svmqp.display.plots.style import BLUE, GREY, INK, axes, crosses, dots, finish
from svmqp.errors import InputError
from svmqp.formatting import counted
from svmqp.learning.multiclass import MulticlassSolution
from svmqp.optimality.report import CONDITIONS, KKTReport
from svmqp.solving.exact import in_floats
from svmqp.solving.solution import Solution

PLACES = {"classification": "y f(x)", "regression": "residual y − f(x)", "novelty": "decision value f(x)"}
EDGES = {"classification": "margin", "regression": "edge of the tube", "novelty": "boundary"}


class Points(NamedTuple):
    """Each point's place against its constraint, and its multiplier. One's own formulation has no staircase."""

    task: str
    y: Array
    place: Array
    height: Array | None
    edge: Array | None
    classes: Array

    def groups(self) -> list[tuple[int, str, Array]]:
        """Each class's number, name and rows."""
        if self.task != "classification":
            return [(1, "points", np.ones(len(self.y), bool))]
        return [(k, name, self.y == 2 * k - 1) for k, name in enumerate(style.class_names(self.classes))]


def kkt(result: Any, ax: Axes | None = None) -> Axes:
    """Each multiplier against its point's margin, for a solution or a KKTReport.

    An optimal answer lies on the staircase, and each violator is a cross. A problem that has no multiplier for each
    point shows the residual of each of its constraints and variables instead.
    """
    result = in_floats(result)
    report, ax = report_of(result), axes(ax)
    points = points_of(result)
    labels = _residuals(ax, report) if points is None or points.height is None else draw_staircase(ax, report, points)
    return finish(ax, f"KKT conditions: {verdict_of(report)}", *labels)


def margins(result: Any, ax: Axes | None = None) -> Axes:
    """A histogram of y f(x) for each class, or of the residuals or decision values where there are no classes."""
    result = in_floats(result)
    points = points_of(result)
    if points is None:
        raise InputError("This result keeps no targets, so it has no margins. For a loaded solution, solve it again.")
    ax, place = axes(ax), points.place
    edge = float(np.median(points.edge)) if points.edge is not None else np.nan
    marks = {"classification": [edge], "regression": [-edge, edge], "novelty": []}[points.task]
    ends = np.nan_to_num([place.min(), place.max(), 0, *marks])
    bins = np.linspace(ends.min(), ends.max() + (np.ptp(ends) == 0), int(np.clip(2 * np.sqrt(len(place)), 20, 60)))
    for k, name, rows in points.groups():
        look = {"facecolor": (style.colour(k), 0.5), "edgecolor": INK, "linewidth": 0.7}
        ax.hist(place[rows], bins, histtype="stepfilled", label=name, hatch="///" if k else None, **look)
    ax.axvline(0, color=INK, label="boundary" if points.task != "regression" else None)
    for k, mark in enumerate(marks if np.isfinite(edge) else ()):
        ax.axvline(mark, color=INK, linestyle="--", linewidth=1, label=None if k else EDGES[points.task])
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return finish(ax, f"Margins: {verdict_of(report_of(result))}", PLACES[points.task], "points")


def report_of(result: Any) -> KKTReport:
    style.require(result, Solution | MulticlassSolution | KKTReport, "solve, exact, verify or check")
    return result if isinstance(result, KKTReport) else result.kkt


def verdict_of(report: KKTReport) -> str:
    failed = [words for name, words in CONDITIONS.items() if getattr(report, name) > report.tol]
    lines = ["certified optimal" if report.ok else "not certified"]
    lines += [f"Failed: {', '.join(failed)}"] if failed and not report.ok else []
    if "machine" in report.columns:
        lines.append(f"{counted(len(set(report.columns['machine'])), 'machine')} together, each with its own y = ±1")
    return "\n".join(lines)


def points_of(s: Any) -> Points | None:
    report = report_of(s)
    if report.task is not None:
        task, found = report.task, report.columns
        y, f, edge = report.staircase["y"], found["f"], report.staircase["edge"]
    elif isinstance(s, Solution) and s.data is not None:
        task, y, f, edge, found = s.data.task, s.data.y, s.f, None, s.multipliers
    elif isinstance(s, MulticlassSolution) and s.data is not None:
        parts = [(one.data.y, one.f) for one in s.solutions if one.data is not None]
        task, (y, f), edge, found = s.data.task, np.hstack(parts), None, {}
    else:
        return None
    height = found["alpha"] - found.get("alpha_star", 0) if np.shape(found.get("alpha", ())) == y.shape else None
    classes = s.model.classes if isinstance(s, Solution) else None
    classes = np.array([-1, 1]) if classes is None else classes
    return Points(task, y, y - f if task == "regression" else y * f, height, edge, classes)


def draw_staircase(ax: Axes, report: KKTReport, points: Points) -> tuple[str, str]:
    """Returns the labels of the axes."""
    assert points.height is not None
    place, height, n = points.place, points.height, len(points.y)
    labels = PLACES[points.task], "α − α*" if points.task == "regression" else "α"
    wrong, live = np.zeros(n, bool), np.ones(n, bool)
    if points.edge is not None:
        most, diagonal, edge = report.staircase["most"], report.staircase["diagonal"], points.edge
        wrong, live = ~(report.columns["violation"] <= report.tol), most > 0
        # Weights give each point its own staircase, and ν gives each machine one. Rescaled, they are all the same.
        size = np.where(np.isfinite(most), most, 1 / np.where(diagonal > 0, diagonal, 1))
        share = np.where(live, size / size[live].max(), 1)
        if share.min() < 1 - 1e-9:
            height, labels = height / share, (labels[0], f"{labels[1]}, rescaled to the largest weight")
        if np.ptp(edge) > 1e-9 * abs(edge).max() and edge.min() > 0:
            place, edge, labels = place / edge, edge / edge, (f"{labels[0]} / ρ", labels[1])
        _steps(ax, points.task, place, height, edge[0], most.max(), diagonal[live].min())
    both = np.column_stack([place, height])
    for k, name, rows in points.groups():
        dots(ax, both[rows & live & ~wrong], k, name, n)
    crosses(ax, both[wrong], "violators", n)
    return labels


def _steps(ax: Axes, task: str, place: Array, height: Array, edge: float, most: float, diagonal: float) -> None:
    """A floor at 0, a riser at the edge, which leans if the slacks are squared, and a ceiling at `most`."""
    tallest = abs(height).max()
    capped = np.isfinite(most) and (most <= 4 * tallest or not tallest)  # else the ceiling would flatten the points
    top = most if capped else 1.15 * tallest or 1.0
    low, high = min(place.min(), edge if task != "regression" else -edge), max(place.max(), edge)
    low, high = np.array([low, high]) + 0.08 * (high - low or abs(edge) or 1) * np.array([-1, 1])
    if task == "regression":  # α rises to the right of the tube, and α* is its mirror image
        x = [edge, edge + diagonal * top, *[max(high, -low)] * int(capped)]
        x, y = [*-np.array(x[::-1]), *x], [*[-top] * (len(x) - 1), 0, 0, *[top] * (len(x) - 1)]
    else:
        x = [high, edge, edge - diagonal * top, *[low] * int(capped)]
        y = [0, 0, *[top] * (len(x) - 2)]
    bound = f", top at {most:.3g}{'' if capped else ' (far above)'}" if np.isfinite(most) else ""
    ax.plot(x, y, color=GREY, linewidth=2.5, alpha=0.6, solid_joinstyle="miter", label=f"staircase{bound}", zorder=1)


def _residuals(ax: Axes, report: KKTReport) -> tuple[str, str]:
    table = report.points
    worst = table.groupby("name", sort=False)["violation"].max().nlargest(15) if "name" in table else pd.Series()
    if worst.empty:
        raise InputError("This answer has no KKT conditions to draw.")
    rows, sizes = np.arange(len(worst)), worst.to_numpy().clip(1e-16, 1e6)
    both, wrong = np.column_stack([sizes, rows]), sizes > report.tol
    ax.scatter(*both[~wrong].T, color=BLUE, edgecolors=INK, label="holds", zorder=3)
    crosses(ax, both[wrong], "fails", len(rows))
    ax.axvline(report.tol, color=INK, linestyle="--", linewidth=1, label="tolerance")
    ax.set_yticks(rows, [style.words(name, 24) for name in worst.index], parse_math=False)
    ax.set(xscale="log", ylim=(len(rows) - 0.5, -0.5))
    return "worst scaled residual", "constraint or variable"
