"""From the data's space to the page: a window on the plane, or a projection of more dimensions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp.arrays import Array, Matrix, dense
from svmqp.display.plots.style import words
from svmqp.kernels import Kernel

COMPONENTS = ("first principal component", "second principal component")


def feature_names(columns: tuple[str, ...] | None, width: int) -> list[str]:
    return [words(name) for name in columns] if columns else ["x"] if width == 1 else ["x₁", "x₂"]


def frame(points: Array) -> Array:
    """The lowest and the highest corner of a box around the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, (high - low).max() or 1.0)
    if is_square(span):
        span = np.maximum(span, 0.6 * span.max())
    middle, half = (low + high) / 2, span * (0.6 + 0.8 / (len(points) + 2) * (len(span) - 1))
    return np.array([middle - half, middle + half])


def domain(kernel: Kernel, points: Array, box: Array) -> Array:
    """The part of the box where f can be computed. A kernel that is someone's function may refuse negative features."""
    low = points.min(axis=0, initial=np.inf)
    return box if kernel.thread_safe else np.array([np.where((low >= 0) & (box[0] <= 0), low, box[0]), box[1]])


def is_square(span: Array) -> bool:
    """Whether the features are alike enough to share a scale, so that right angles look right."""
    return bool(span.max() <= 5 * span.min())


def show(ax: Axes, box: Array) -> None:
    ax.set(xlim=box[:, 0], ylim=box[:, 1], aspect="equal" if is_square(box[1] - box[0]) else "auto")


def on_grid(function: Callable[[Array], Any], box: Array, size: int) -> tuple[Array, Array, Array]:
    """The two coordinates, and the function's values on the grid that they make."""
    first, second = np.linspace(box[0], box[1], size).T
    values = function(np.column_stack([np.tile(first, size), np.repeat(second, size)]))
    return first, second, values.reshape(size, size)


def projected(X: Matrix, columns: tuple[str, ...] | None) -> tuple[Array, list[str]]:
    """Two coordinates for each point, and their names."""
    n, width = X.shape
    if width > 2:
        return principal_components(X), list(COMPONENTS)
    return np.column_stack([dense(X), np.arange(n)])[:, :2], [*feature_names(columns, width), "row"][:2]


def principal_components(X: Matrix) -> Array:
    from sklearn.decomposition import PCA

    n, width = X.shape
    with np.errstate(invalid="ignore", divide="ignore"):  # its shares of the variance, when there is none
        found = PCA(min(2, n, width), random_state=0).fit_transform(dense(X) if min(n, width) <= 2 else X)
    return np.column_stack([found, np.zeros(n)])[:, :2]
