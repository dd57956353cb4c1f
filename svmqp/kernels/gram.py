"""The kernel on the training points: blocks of K, and products Kβ with their rounding error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.arrays import ROUNDING, Array, Matrix, dense, shifted, typical_point, with_columns
from svmqp.kernels.base import Kernel
from svmqp.kernels.expansion import expand
from svmqp.kernels.spectrum import require_finite, require_semidefinite, symmetric

LARGEST_STORED = 300  # up to here the whole matrix costs less than the calls for its blocks
LARGEST_TESTED = 5000  # the test for negative eigenvalues needs the whole matrix


@dataclass(frozen=True)
class Product:
    """w = Σβφ(x), seen from the training points."""

    values: Array  # w·φ(xᵢ)
    rounding: Array  # how much of each value may be rounding
    size: float  # the largest Σⱼ|βⱼKᵢⱼ|
    norm2: float  # ‖w‖²
    w: Array | None = None  # w itself, where the kernel is linear
    drift: float = 0.0  # ‖w − Σβφ(x)‖, where w was given apart from β
    w_rounding: float = 0.0  # how much of that may be rounding


class Gram:
    """K(xᵢ, xⱼ) + constant. `live` marks the points that have a weight; the others may not affect anything."""

    origin: Array | None = None

    def __init__(self, kernel: Kernel, X: Matrix, live: Array, constant: float = 0.0) -> None:
        self.kernel, self.points, self.live, self.constant = kernel, X, live, constant
        self.n = X.shape[0]

    def block(self, rows: Array, columns: Array) -> Array:
        if self.n <= LARGEST_STORED:
            return self._stored[rows][:, columns]
        return self._computed(rows, columns)

    def times(self, beta: Array, w: Array | None = None) -> Product:
        if self.n <= LARGEST_STORED:
            values, sizes = self._stored @ beta, np.abs(self._stored) @ np.abs(beta)
        else:
            support = np.flatnonzero(beta)
            values, sizes = expand(self.kernel, self.points, self.kernel.keep(self.points, support), beta[support])
            values += self.constant * beta.sum()
            sizes += self.constant * np.abs(beta).sum()
        return Product(values, ROUNDING * sizes, sizes[self.live].max(), beta @ values)

    @cached_property
    def diagonal(self) -> Array:
        values = self.kernel.diagonal(self.points)
        require_finite(values)
        return values + self.constant

    @cached_property
    def extent(self) -> float:
        """The largest squared distance in feature space from one of the points."""
        rows = np.flatnonzero(self.live)
        distances = self.diagonal[rows] + self.diagonal[rows[0]] - 2 * self.block(rows, rows[:1])[:, 0]
        return float(np.abs(distances).max())

    @cached_property
    def blur(self) -> float:
        """The share of the distances between points that is lost in the rounding of K, as with a very wide RBF."""
        lost = ROUNDING * abs(self.diagonal[self.live]).max()
        if self.kernel.linear or self.extent > lost:
            return 0.0 if self.kernel.linear else lost / self.extent
        points = self.points[self.live]
        return float(abs(points.max(axis=0) - points.min(axis=0)).max() > 0)

    @cached_property
    def negativity(self) -> float | None:
        """How far rounding takes the eigenvalues below zero, or None if there are too many points to tell.

        Raises IndefiniteKernelError if it is more than rounding.
        """
        if self.kernel.semidefinite:
            return 0.0
        rows = np.flatnonzero(self.live)
        tested = rows if len(rows) <= LARGEST_TESTED else rows[:: len(rows) // 500]  # a part can still refute
        found = require_semidefinite(symmetric(self._computed(tested, tested) - self.constant))
        return found if len(tested) == len(rows) else None

    @cached_property
    def _stored(self) -> Array:
        return symmetric(self._computed(np.arange(self.n), np.arange(self.n)))

    def _computed(self, rows: Array, columns: Array) -> Array:
        against = self.kernel.against(self.kernel.keep(self.points, columns))
        K = np.empty((len(rows), len(columns)))
        for start in range(0, len(rows), step := max(256, 2**18 // max(1, len(columns)))):
            K[start : start + step] = against(self.points[rows[start : start + step]])
        require_finite(K)
        return K + self.constant if self.constant else K


class LinearGram(Gram):
    """The linear kernel, which works through w. Where the problem allows, it measures from the data's centre.

    A penalized bias is one more feature, 1, so that w's last entry is b.
    """

    def __init__(self, kernel: Kernel, X: Matrix, live: Array, constant: float, centred: bool) -> None:
        self.origin = typical_point(X[live]) if centred else np.zeros(X.shape[1])
        points = shifted(X, self.origin)
        super().__init__(kernel, with_columns(points, np.ones(X.shape[0])) if constant else points, live)
        self._magnitudes = abs(self.points)

    def times(self, beta: Array, w: Array | None = None) -> Product:
        """With large multipliers Σβx loses most of its digits, so a solver may give the w that it holds."""
        summed, terms = dense(self.points.T @ beta), self._magnitudes.T @ np.abs(beta)
        sizes = self._magnitudes @ terms
        require_finite(sizes)
        rounding = ROUNDING * (sizes if w is None else self._magnitudes @ np.abs(w))
        w = summed if w is None else w
        drift, w_rounding = float(np.linalg.norm(w - summed)), ROUNDING * float(np.linalg.norm(terms))
        return Product(self.points @ w, rounding, sizes[self.live].max(), float(w @ w), w, drift, w_rounding)
