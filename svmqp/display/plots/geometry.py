"""Why it works: the convex hulls, the lift into feature space, and the losses."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial import ConvexHull

from svmqp.arrays import Array, dense, require_choice
from svmqp.data import Data
from svmqp.display.plots import style, views
from svmqp.display.plots.style import BLUE, GREEN, GREY, INK, ORANGE, RED, axes, dots, finish
from svmqp.errors import InputError, NotSeparableError
from svmqp.formulations import HardMargin
from svmqp.solving.solve import solve

EPSILON = 0.5
LOSSES: dict[str, dict[str, Any]] = {
    "classification": {
        "mistakes (k = 0)": lambda m: 1.0 * (m <= 0),
        "hinge (k = 1)": lambda m: np.maximum(1 - m, 0),
        "squared hinge (k = 2)": lambda m: np.maximum(1 - m, 0) ** 2,
        "logistic, in bits": lambda m: np.log2(1 + np.exp(-m)),
    },
    "regression": {
        "least squares": lambda r: r**2,
        f"ε-insensitive (p = 1, ε = {EPSILON})": lambda r: np.maximum(abs(r) - EPSILON, 0),
        "squared ε-insensitive (p = 2)": lambda r: np.maximum(abs(r) - EPSILON, 0) ** 2,
        f"Huber, bending at {EPSILON}": lambda r: r**2 - np.maximum(abs(r) - EPSILON, 0) ** 2,
    },
}


def hulls(X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The classes' convex hulls and the shortest segment between them, or a point that lies in both.

    More than two features are projected onto a plane that holds the segment, so that it keeps its length.
    """
    data = HardMargin().data(X, y)
    try:
        s = solve(HardMargin(), data.X, data.y)
    except NotSeparableError as error:
        return witness(data, error.weights, ax)
    ax, (points, labels) = axes(ax), _on_the_page(data)
    if data.X.shape[1] > 2:
        along, normal = s.f / s.norm, np.asarray(s.w) / s.norm
        rest = views.principal_components(dense(data.X) - np.outer(along, normal))[:, 0]
        points, labels = np.column_stack([along, rest]), ["along w", "the most spread across w"]
    ends = np.array([np.average(points, axis=0, weights=np.maximum(side * s.beta, 0)) for side in (-1, 1)])
    views.show(ax, box := views.frame(points))
    _classes(ax, data, points)
    style.rings(ax, points[s.support], data.n)
    ax.plot(*ends.T, color=RED, linewidth=2.5, marker="o", markersize=4, zorder=5, label="shortest segment")
    across = (ends[1] - ends[0])[::-1] * (1, -1)
    across *= np.linalg.norm(box[1] - box[0]) / np.linalg.norm(across)
    ax.plot(
        *(ends.mean(axis=0) + np.array([across, -across])).T,
        color=INK,
        linewidth=1.4,
        label="its bisector, the boundary",
    )
    return finish(ax, f"The hulls are {2 * s.margin:.4g} apart: that is 2/‖w‖, the width of the margin", *labels)


def witness(data: Data, weights: Array, ax: Axes | None = None) -> Axes:
    """The proof that a hard margin has no solution."""
    ax, (points, labels) = axes(ax), _on_the_page(data)
    views.show(ax, views.frame(points))
    return finish(ax, draw_witness(ax, data, points, weights), *labels)


def draw_witness(ax: Any, data: Data, points: Array, weights: Array) -> str:
    """Returns a title. Hulls in a kernel's feature space cannot be drawn, but the points that make them meet can."""
    rows = np.flatnonzero(weights)
    visible = data.kernel.linear and abs(float(weights @ data.y)) < 1e-9
    _classes(ax, data, points, hull=visible)
    look: dict[str, Any] = {"facecolors": "none", "edgecolors": RED, "linewidths": 1.8, "zorder": 4}
    ax.scatter(*points[rows].T, s=130 + 400 * weights[rows], label="the witness, sized by weight", **look)
    if not visible:
        return "Not separable: in feature space, Σλyφ(x) = 0 over the ringed points"
    common = weights @ points
    for row in rows:
        ax.plot(
            *np.transpose([points[row], common]), color=INK, linewidth=0.9, linestyle="-" if data.y[row] > 0 else "--"
        )
    ax.scatter(*common, marker="*", s=220, color=RED, edgecolors=INK, zorder=6, label="a point in both hulls")
    return "Not separable: one point is a mixture of each class"


def _on_the_page(data: Data) -> tuple[Array, list[str]]:
    """One feature stays on a line, where its hulls are intervals."""
    points, labels = views.projected(data.X, data.columns)
    return (points * (1, 0), [labels[0], ""]) if data.X.shape[1] == 1 else (points, labels)


def _classes(ax: Axes, data: Data, points: Array, hull: bool = True) -> None:
    assert data.classes is not None
    for k, name in enumerate(style.class_names(data.classes)):
        own = points[data.y == 2 * k - 1]
        dots(ax, own, k, name, data.n)
        if hull:  # "QJ" jiggles points that are in a line
            corners = (
                own[ConvexHull(own - own[0], qhull_options="QJ").vertices] if len(np.unique(own, axis=0)) > 2 else own
            )
            ax.fill(
                *corners.T, facecolor=(style.colour(k), 0.18), edgecolor=style.colour(k), linestyle="-" if k else "--"
            )


def lift(X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Williams's figure 3: points in the plane lifted by φ(x) = (x₁², x₂², √2 x₁x₂), and the plane that parts them.

    One feature is lifted onto the parabola (x, x²).
    """
    data = HardMargin().data(X, y)
    x, width = dense(data.X).T, data.X.shape[1]
    if width > 2:
        raise InputError(f"The lift can be drawn for one or two features, not {width}. Choose two columns.")
    phi = np.column_stack([x[0], x[0] ** 2] if width == 1 else [x[0] ** 2, x[1] ** 2, np.sqrt(2) * x[0] * x[1]])
    ax = space = axes(ax, "3d" if width == 2 else None)
    if width == 2 and ax.name != "3d":
        space = ax.inset_axes((0, 0, 1, 1), projection="3d")
        ax.set_axis_off()
    assert data.classes is not None
    for k, name in enumerate(style.class_names(data.classes)):
        dots(space, phi[data.y == 2 * k - 1], k, name, data.n, **({"depthshade": False} if width == 2 else {}))
    outcome = "they are still not separable"
    with suppress(NotSeparableError):
        s = solve(HardMargin(), phi, data.y)
        (_line if width == 1 else _plane)(space, phi, s.w, s.b)
        outcome = f"a {'line' if width == 1 else 'plane'} separates them"
    labels = ["x", "x²"] if width == 1 else ["x₁²", "x₂²", "√2 x₁x₂"]
    finish(space, f"Lifted to ({', '.join(labels)}), {outcome}", *labels)
    return ax


def _line(ax: Axes, phi: Array, w: Any, b: float) -> None:
    (low,), (high,) = views.frame(phi[:, :1])
    x = np.linspace(low, high, 200)
    ax.plot(x, x**2, color=GREY, linewidth=0.8, linestyle=":")
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    foot = -b * w / (w @ w)
    ax.axline(foot, foot + w[::-1] * (1, -1) / np.linalg.norm(w), color=INK, label="boundary")


def _plane(ax: Any, phi: Array, w: Any, b: float) -> None:
    """The polygon in which the plane cuts the points' box, seen from a little off its edge."""
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    low, high = phi.min(axis=0), phi.max(axis=0)
    span = np.where(high > low, high - low, 1.0)
    low, span = low - 0.05 * span, 1.1 * span
    corners = low + span * np.array(list(np.ndindex(2, 2, 2)))
    f = corners @ w + b
    edges = [(i, j) for i in range(8) for j in (i ^ 1, i ^ 2, i ^ 4) if f[i] < 0 <= f[j]]
    cut = np.array([corners[i] + f[i] / (f[i] - f[j]) * (corners[j] - corners[i]) for i, j in edges])
    flat = np.delete(cut - cut.mean(axis=0), abs(w * span).argmax(), axis=1)
    polygon = cut[np.argsort(np.arctan2(*flat.T))]
    ax.add_collection3d(Poly3DCollection([polygon], facecolor=GREY, edgecolor=INK, alpha=0.25, label="boundary"))
    ax.set(xlim=(low[0], low[0] + span[0]), ylim=(low[1], low[1] + span[1]), zlim=(low[2], low[2] + span[2]))
    ax.set_box_aspect((1, 1, 1), zoom=0.92)
    ax.set_proj_type("ortho")
    ax.locator_params(nbins=4)
    turns, up = np.radians(np.arange(-170, -10)), np.radians(22)
    eyes = np.column_stack([np.cos(up) * np.cos(turns), np.cos(up) * np.sin(turns), np.sin(up) + 0 * turns])
    slant = abs(eyes @ (w * span)) / np.linalg.norm(w * span)
    ax.view_init(np.degrees(up), np.degrees(turns[abs(slant - 0.1).argmin()]))


def losses(task: str = "classification", ax: Axes | None = None) -> Axes:
    """What one point costs, by its margin ("classification") or by its residual ("regression")."""
    require_choice("task", task, LOSSES)
    ax, x = axes(ax), np.linspace(-2, 2, 801) + 0.5 * (task == "classification")
    looks = [(GREY, "-", 1.2), (BLUE, "-", 2.6), (ORANGE, "--", 2.2), (GREEN, ":", 2.2)]
    for (name, loss), (shade, dashes, width) in zip(LOSSES[task].items(), looks, strict=True):
        ax.plot(x, loss(x), color=shade, linestyle=dashes, linewidth=width, label=name)
    ax.set(xlim=x[[0, -1]], ylim=(-0.08, 3))
    return finish(ax, f"Losses for {task}", "y f(x)" if task == "classification" else "residual y − f(x)", "loss")
