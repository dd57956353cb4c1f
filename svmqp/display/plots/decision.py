"""A decision function over a line or a plane: its levels, the points, and their slacks."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from svmqp.arrays import Array
from svmqp.display.plots import style, views
from svmqp.display.plots.staircase import EDGES
from svmqp.display.plots.style import BLUE, GREY, INK, ORANGE, dots, key, rings, tint
from svmqp.solving.solution import Solution

MOST_SLACKS = 400  # more segments than this hide the points
BOUNDARY: dict[str, Any] = {"color": INK, "linewidth": 1.6}
EDGE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": "--"}
SLACK: dict[str, Any] = {"color": GREY, "linewidth": 1.1}


def draw_plane(ax: Axes, s: Solution, points: Array, box: Array, size: int) -> None:
    """Two features. Each slack runs from its point to the nearest place where the point would have none."""
    box = views.domain(s.model.kernel, points, box)
    lines, rows = draw_contours(ax, s, box, size), with_slack(s)
    levels = without_slack(s)[rows]
    unit = np.ones(2) if views.is_square(box[1] - box[0]) else box[1] - box[0]  # distances as they look on the page
    if s.w is not None and s.w.any() and not s.model.radial:  # a straight margin is known outside the frame too
        f = replace(s.model, columns=None).decision_function(box[0] + np.vstack([(0, 0), np.diag(box[1] - box[0])]))
        slope = (f[1:] - f[0]) / (box[1] - box[0]) * unit
        ends = points[rows] + np.outer(levels - s.f[rows], unit * slope / (slope @ slope or 1))
    else:
        ends = np.reshape(
            [_nearest(p, lines[level], unit) for p, level in zip(points[rows], levels, strict=True)], (-1, 2)
        )
        within = (abs(ends - box.mean(axis=0)) < 0.4999 * (box[1] - box[0])).all(axis=1)  # else the frame cut it short
        rows, ends = rows[within], ends[within]
    draw_points(ax, s, points, np.stack([points[rows], ends], axis=1))


def draw_curve(ax: Axes, s: Solution, x: Array, ends: Array) -> None:
    """One feature, so there is room for the graph of f."""
    assert s.data is not None
    low, high = views.domain(s.model.kernel, x, ends)
    line, edge, task = np.linspace(low, high, 400), edge_of(s), s.model.task
    f = replace(s.model, columns=None).decision_function(line[:, None])
    ax.plot(line, f, color=BLUE if task != "regression" else INK, linewidth=1.6, label="f(x)")
    if task == "regression":
        draw_tube(ax, line, f, edge)
        height = s.data.y
    else:
        draw_levels(ax.axhline, edge)
        height = s.f
    points = np.column_stack([x, height])
    draw_points(ax, s, points, np.stack([points, np.column_stack([x, without_slack(s)])], axis=1)[with_slack(s)])


def draw_contours(ax: Axes, s: Solution, box: Array, size: int) -> dict[float, Array]:
    """Shade the sides, and draw the boundary and the margins. Returns each level's little segments."""
    first, second, f = views.on_grid(replace(s.model, columns=None).decision_function, box, size)
    edge, beyond, lines = edge_of(s), 2 * abs(f).max() + 1, {}
    shades = [tint(ORANGE) if s.model.task == "classification" else (1, 1, 1), tint(BLUE)]
    ax.contourf(first, second, f, [-beyond, 0, beyond], colors=shades)
    levels = [-edge, 0.0, edge] if edge else [0.0]
    looks = [EDGE, BOUNDARY, EDGE] if edge else [BOUNDARY]
    widths, dashes = [look["linewidth"] for look in looks], [look.get("linestyle", "-") for look in looks]
    drawn = ax.contour(first, second, f, levels, colors=INK, linewidths=widths, linestyles=dashes)
    for level, curves in zip(levels, drawn.allsegs, strict=True):
        lines[level] = np.concatenate([np.stack([c[:-1], c[1:]], axis=1) for c in curves] or [np.empty((0, 2, 2))])
    if len(lines[0.0]):
        key(ax, "boundary", **BOUNDARY)
    if edge and len(lines[edge]) + len(lines[-edge]):
        key(ax, f"margins, f = ±{edge:.3g}", **EDGE)
    return lines


def _nearest(point: Array, segments: Array, unit: Array) -> Array:
    """The nearest point of these segments, or NaN if there are none."""
    if not len(segments):
        return np.full(2, np.nan)
    start, step = (segments[:, 0] - point) / unit, (segments[:, 1] - segments[:, 0]) / unit
    along = np.clip(-(start * step).sum(axis=1) / np.maximum((step**2).sum(axis=1), 1e-300), 0, 1)
    offsets = start + along[:, None] * step
    return point + unit * offsets[(offsets**2).sum(axis=1).argmin()]


def draw_levels(line: Any, edge: float | None) -> None:
    line(0, label="boundary", **BOUNDARY)
    if edge:
        line(edge, label=f"margins, f = ±{edge:.3g}", **EDGE)
        line(-edge, **EDGE)


def draw_tube(ax: Axes, x: Array, f: Array, edge: float | None) -> None:
    if edge:
        ax.fill_between(x, f - edge, f + edge, color=tint(BLUE), zorder=0)
        ax.plot(x, f + edge, label=f"{EDGES['regression']}, ε = {edge:.3g}", **EDGE)
        ax.plot(x, f - edge, **EDGE)


def draw_points(ax: Axes, s: Solution, points: Array, slacks: Any) -> None:
    n = len(points)
    if s.model.classes is None:
        dots(ax, points, 1, None, n)
    else:
        for k, name in enumerate(style.class_names(s.model.classes)):
            dots(ax, points[signs_of(s) == 2 * k - 1], k, name, n)
    rings(ax, points[s.support], n)
    slacks, count = list(slacks) if len(slacks) <= MOST_SLACKS else [], len(with_slack(s))
    if count:
        label = "slacks" if len(slacks) == count else f"slacks ({len(slacks)} of {count:,} drawn)"
        ax.add_collection(LineCollection(slacks, label=label, zorder=2, **SLACK), autolim=False)


def edge_of(s: Solution) -> float | None:
    """The margin's level, or the tube's half-width. Of one's own formulation, only the usual ones can be assumed."""
    if s.kkt.staircase:
        return max(float(s.kkt.staircase["edge"][0]), 0.0)
    return 1.0 if s.model.task == "classification" else getattr(s.formulation, "epsilon", None)


def signs_of(s: Solution) -> Array:
    assert s.data is not None
    return s.data.y


def without_slack(s: Solution) -> Array:
    """Where each point's slack would end: at its margin's value of f, or in regression at the tube's value of y."""
    y, edge = signs_of(s), edge_of(s) or 0.0
    return s.f + np.sign(y - s.f) * edge if s.model.task == "regression" else y * edge + 0.0


def with_slack(s: Solution) -> Array:
    return np.empty(0, int) if s.slack is None else np.flatnonzero(s.slack > 1e-6 * np.ptp(s.f))
