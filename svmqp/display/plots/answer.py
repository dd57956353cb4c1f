"""The data and the decision function: the boundary and its margins, the tube, the sphere, many classes."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from svmqp.arrays import Array, Matrix, dense, require_choice
from svmqp.display.plots import style, views
from svmqp.display.plots.staircase import EDGES, margins
from svmqp.display.plots.style import BLUE, GREY, INK, ORANGE, axes, dots, finish, key, rings, tint
from svmqp.learning.clustering import Clustering
from svmqp.learning.multiclass import MulticlassSolution
from svmqp.solving.exact import ExactSolution, in_floats
from svmqp.solving.model import Model
from svmqp.solving.solution import Solution

GRID = 240
MOST_SLACKS = 400  # more segments than this hide the points
BOUNDARY: dict[str, Any] = {"color": INK, "linewidth": 1.6}
EDGE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": "--"}
SLACK: dict[str, Any] = {"color": GREY, "linewidth": 1.1}


def solution(s: Solution | MulticlassSolution | ExactSolution, ax: Axes | None = None) -> Axes:
    """The data with the boundary, the margins or the tube, the ringed support vectors and the slacks.

    With more features than a page can show, one axis is f(x) itself, so that the boundary and the margins stay exact.
    A solution that was loaded from a file has no data, and shows the distribution of its margins.
    """
    style.require(s, Solution | MulticlassSolution | ExactSolution, "solve, solve_multiclass or exact")
    s, ax = in_floats(s), axes(ax)
    if s.data is None:
        return margins(s, ax)
    X, model = _as_given(s.data.X, s.model), replace(s.model, columns=None)
    width, regression = 0 if model.kernel.precomputed else model.width, model.task == "regression"
    labels, view = views.feature_names(s.model.columns, width), ""
    if isinstance(s, MulticlassSolution):
        labels, view = _classes(ax, s, X, model)
    elif width == 2 and not regression:
        reach = [] if s.center is None or s.model.scaling else [s.center - (s.radius or 0), s.center + (s.radius or 0)]
        views.show(ax, box := views.frame(np.vstack([dense(X), *reach])))
        draw_plane(ax, s, dense(X), box, GRID)
    elif width == 1:
        draw_curve(ax, s, dense(X)[:, 0], views.frame(dense(X))[:, 0])
        labels.append("y" if regression else "f(x)")
    else:
        labels, view = _against_f(ax, s, X)
    return finish(ax, "\n".join([*textwrap.wrap(s._facts()["problem"], 72), f"{s.status}{view}"]), *labels)


def clusters(c: Clustering, level: int | None = None, ax: Axes | None = None) -> Axes:
    """The clusters at the width `c.gammas[level]`, inside the sphere's contour. By default, the split that lasts."""
    style.require(c, Clustering, "cluster")
    counts = (c.labels.max(axis=1) + 1).tolist()
    if level is None:
        level = counts.index(max(counts, key=lambda count: (count > 1, counts.count(count))))
    require_choice("level", level, range(-len(counts), len(counts)))
    s, labels, ax = c.solutions[level], c.labels[level], axes(ax)
    assert s.data is not None
    points, names = views.projected(s.data.X, s.model.columns)
    if s.model.width == 2:
        views.show(ax, box := views.frame(points))
        _contours(ax, s, box, GRID)
    shown = min(counts[level], 7)
    for k in range(shown):
        dots(ax, points[labels == k], k, f"cluster {k} ({np.count_nonzero(labels == k):,})", len(points))
    if counts[level] > shown:
        dots(ax, points[labels >= shown], 0, f"{counts[level] - shown} smaller", len(points), marker=".", color=GREY)
    return finish(ax, f"{counts[level]} cluster{'s' * (counts[level] > 1)} at γ = {c.gammas[level]:.3g}", *names)


def draw_plane(ax: Axes, s: Solution, points: Array, box: Array, size: int) -> None:
    """Two features. Each slack runs from its point to the nearest place where the point would have none."""
    lines, rows = _contours(ax, s, box, size), _with_slack(s)
    levels = _signs(s)[rows] * (_edge(s) or 0.0) + 0.0
    segments = [
        [point, _nearest(point, lines[level], box)]
        for point, level in zip(points[rows], levels.tolist(), strict=True)
        if len(lines.get(level, ()))
    ]
    _points(ax, s, points, segments)


def draw_curve(ax: Axes, s: Solution, x: Array, ends: Array) -> None:
    """One feature, so there is room for the graph of f."""
    assert s.data is not None
    line, edge, task = np.linspace(ends[0], ends[1], 400), _edge(s), s.model.task
    f = replace(s.model, columns=None).decision_function(line[:, None])
    ax.plot(line, f, color=BLUE if task != "regression" else INK, linewidth=1.6, label="f(x)")
    if task == "regression":
        _tube(ax, line, f, edge)
        height, free = s.data.y, s.f + np.sign(s.data.y - s.f) * (edge or 0)
    else:
        _levels(ax.axhline, edge)
        height, free = s.f, _signs(s) * (edge or 0)
    points = np.column_stack([x, height])
    _points(ax, s, points, np.stack([points, np.column_stack([x, free])], axis=1)[_with_slack(s)])


def _against_f(ax: Axes, s: Solution, X: Matrix) -> tuple[list[str], str]:
    assert s.data is not None
    edge, y = _edge(s), s.data.y
    if s.model.task == "regression":
        ends = np.array([min(s.f.min(), y.min()), max(s.f.max(), y.max())])
        ax.plot(ends, ends, label="y = f(x)", **BOUNDARY)
        _tube(ax, ends, ends, edge)
        points, free = np.column_stack([s.f, y]), np.column_stack([s.f, s.f + np.sign(y - s.f) * (edge or 0)])
        labels = ["f(x)", "y"]
    else:
        _levels(ax.axvline, edge)
        other, name = _across(s, X)
        points, free = np.column_stack([s.f, other]), np.column_stack([_signs(s) * (edge or 0), other])
        labels = ["f(x)", name]
    _points(ax, s, points, np.stack([points, free], axis=1)[_with_slack(s)])
    return (
        labels,
        "; a precomputed kernel" if s.model.kernel.precomputed else f"; {X.shape[1]:,} features, seen along f",
    )


def _across(s: Solution, X: Matrix) -> tuple[Array, str]:
    """A second coordinate: the direction in which the points vary most, less what f already shows of it."""
    if s.model.kernel.precomputed:
        return np.arange(len(s.f)), "row"
    first, f = views.principal_components(X)[:, 0], s.f - s.f.mean()
    return first - f * (f @ first) / (f @ f or 1), "first principal component, less its trend in f"


def _classes(ax: Axes, s: MulticlassSolution, X: Matrix, model: Model) -> tuple[list[str], str]:
    assert s.data is not None
    points, labels = views.projected(X, s.model.columns)
    places, y = replace(model, classes=np.arange(len(s.classes))), s.data.y
    in_plane = model.width == 2 and not model.kernel.precomputed
    if in_plane:
        views.show(ax, box := views.frame(points))
        first, second, winner = views.on_grid(places.predict, box, 2 * GRID)
        for k in np.unique(winner):
            ax.contourf(first, second, winner == k, [0.5, 1.5], colors=[tint(style.colour(k))])
            ax.contour(first, second, winner == k, [0.5], colors=INK, linewidths=0.9)
    for k, name in enumerate(style.class_names(s.classes)):
        dots(ax, points[y == k], k, name if len(s.classes) <= 24 else None, len(y))
    rings(ax, points[s.support], len(y))
    if not in_plane:
        style.crosses(ax, points[places.predict(X) != y], "misclassified", len(y))
    return labels, f"; {model.width:,} features, projected" if model.width > 2 else ""


def _contours(ax: Axes, s: Solution, box: Array, size: int) -> dict[float, Array]:
    """Shade the sides, and draw the boundary and the margins. Returns each level's little segments."""
    first, second, f = views.on_grid(replace(s.model, columns=None).decision_function, box, size)
    edge, beyond, lines = _edge(s), 2 * abs(f).max() + 1, {}
    shades = [tint(ORANGE) if s.model.task == "classification" else (1, 1, 1), tint(BLUE)]
    ax.contourf(first, second, f, [-beyond, 0, beyond], colors=shades)
    levels = [-edge, 0.0, edge] if edge else [0.0]
    looks = [EDGE, BOUNDARY, EDGE] if edge else [BOUNDARY]
    widths, dashes = [look["linewidth"] for look in looks], [look.get("linestyle", "-") for look in looks]
    drawn = ax.contour(first, second, f, levels, colors=INK, linewidths=widths, linestyles=dashes)
    for level, curves in zip(levels, drawn.allsegs, strict=True):
        lines[level] = np.concatenate([np.stack([c[:-1], c[1:]], axis=1) for c in curves] or [np.empty((0, 2, 2))])
    key(ax, "boundary", **BOUNDARY)
    if edge:
        key(ax, f"margins, f = ±{edge:.3g}", **EDGE)
    return lines


def _nearest(point: Array, segments: Array, box: Array) -> Array:
    """The nearest point of these segments, as distances look on the page."""
    unit = 1 if views.is_square(box[1] - box[0]) else box[1] - box[0]
    start, step = (segments[:, 0] - point) / unit, (segments[:, 1] - segments[:, 0]) / unit
    along = np.clip(-(start * step).sum(axis=1) / np.maximum((step**2).sum(axis=1), 1e-300), 0, 1)
    offsets = start + along[:, None] * step
    return point + unit * offsets[(offsets**2).sum(axis=1).argmin()]


def _levels(line: Any, edge: float | None) -> None:
    line(0, label="boundary", **BOUNDARY)
    if edge:
        line(edge, label=f"margins, f = ±{edge:.3g}", **EDGE)
        line(-edge, **EDGE)


def _tube(ax: Axes, x: Array, f: Array, edge: float | None) -> None:
    if edge:
        ax.fill_between(x, f - edge, f + edge, color=tint(BLUE), zorder=0)
        ax.plot(x, f + edge, label=f"{EDGES['regression']}, ε = {edge:.3g}", **EDGE)
        ax.plot(x, f - edge, **EDGE)


def _points(ax: Axes, s: Solution, points: Array, slacks: Any) -> None:
    n = len(points)
    if s.model.classes is None:
        dots(ax, points, 1, None, n)
    else:
        for k, name in enumerate(style.class_names(s.model.classes)):
            dots(ax, points[_signs(s) == 2 * k - 1], k, name, n)
    rings(ax, points[s.support], n)
    if 0 < len(slacks) <= MOST_SLACKS:
        ax.add_collection(LineCollection(list(slacks), label="slacks", zorder=2, **SLACK), autolim=False)


def _edge(s: Solution) -> float | None:
    """The margin's level, or the tube's half-width. Of one's own formulation, only the usual ones can be assumed."""
    if s.kkt.staircase:
        return max(float(s.kkt.staircase["edge"][0]), 0.0)
    return 1.0 if s.model.task == "classification" else getattr(s.formulation, "epsilon", None)


def _signs(s: Solution) -> Array:
    assert s.data is not None
    return s.data.y


def _with_slack(s: Solution) -> Array:
    return np.empty(0, int) if s.slack is None else np.flatnonzero(s.slack > 1e-6 * np.ptp(s.f))


def _as_given(X: Matrix, model: Model) -> Matrix:
    """In the user's own units, if the model does the scaling itself."""
    return X if model.scaling is None else X * model.scaling.spread + model.scaling.centre
