"""The kernel on the training points: blocks of K, and products Kβ with their rounding error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.arrays import ROUNDING, Array, Matrix, dense, shifted, typical_point, with_columns
from svmqp.errors import IndefiniteKernelError
from svmqp.kernels.base import Kernel, Rows
from svmqp.kernels.cache import ColumnCache
from svmqp.kernels.cores import in_blocks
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
    _cache: ColumnCache | None = None

    def __init__(self, kernel: Kernel, X: Matrix, live: Array, constant: float = 0.0) -> None:
        self.kernel, self.points, self.live, self.constant = kernel, X, live, constant
        self.n, self._whole = X.shape[0], X.shape[0] <= LARGEST_STORED

    @contextmanager
    def storing(self) -> Iterator[None]:
        """Keep the whole matrix meanwhile, for work that takes thousands of products."""
        before, self._whole = self._whole, True
        try:
            yield
        finally:
            self._whole = before
            vars(self).pop("_stored", None)

    @contextmanager
    def caching(self) -> Iterator[None]:
        """Keep kernel columns meanwhile, unless there are so few features that computing them again is as quick."""
        before = self._cache
        if before is None and not self._whole and self.points.shape[1] > 24 and not self.kernel.linear:
            self._cache = ColumnCache(self._among, self.n, self.kernel.thread_safe)
        try:
            yield
        finally:
            self._cache = before

    def block(self, rows: Array, columns: Array) -> Array:
        return self._stored[rows][:, columns] if self._whole else self._computed(rows, columns)

    def square(self, points: Array) -> Array:
        """K among these points. It is quickest if those with cached columns come first."""
        if self._whole or self._cache is None:
            return self.block(points, points)
        K = np.empty((len(points), len(points)))
        known = self._cache.copy_leading(points, K)
        if self.constant:
            K[:known] += self.constant
        K[known:, :known] = K[:known, known:].T
        if known < len(points):
            self._computed(points[known:], points[known:], K[known:, known:])
        return K

    def times(self, beta: Array, w: Array | None = None) -> Product:
        if self._whole:
            magnitudes = self._stored if self.kernel.nonnegative else abs(self._stored)
            return self._product(beta, self._stored @ beta, magnitudes @ abs(beta))
        return self._product(beta, *self._expanded(beta, abs(beta)))

    def updated(self, product: Product, old: Array, beta: Array, change: Array, lasting: Array) -> Product:
        """Kβ from K·old, at the cost of the points that moved.

        `change` is β − old before rounding, and `lasting` marks the points that are likely to move again.
        """
        if self._whole:
            return self.times(beta)
        moves, cached = np.array([beta - old, abs(beta) - abs(old)]), np.zeros((2, self.n))
        if self._cache is not None:
            used = np.flatnonzero(moves[0])
            held = used[self._cache.hold(used, lasting[used])]
            cached = self._cache.times(held, moves[:, held]) + self.constant * moves[:, held].sum(axis=1)[:, None]
            moves[:, held] = 0
        values, sizes = cached + self._expanded(*moves)
        return self._product(beta, product.values + values, abs(product.rounding / ROUNDING + sizes))

    def _expanded(self, beta: Array, size: Array) -> tuple[Array, Array]:
        used = np.flatnonzero(beta)
        values, sizes = expand(self.kernel, lambda part: self._among(used[part]), self.n, beta[used], size[used])
        return values + self.constant * beta.sum(), sizes + self.constant * size.sum()

    def _product(self, beta: Array, values: Array, sizes: Array) -> Product:
        return Product(values, ROUNDING * sizes, sizes[self.live].max(), float(beta @ values))

    def few_features(self) -> Matrix:
        """Φ with ΦΦᵀ = K, if the kernel has one with far fewer columns than rows, and otherwise None."""
        if not self.kernel.has_feature_map(self.points):
            return None
        width = self.kernel.feature_map(self.points[:1]).shape[1]
        if width > min(self.n // 4, 1000, 5 * 10**7 // self.n):
            return None
        phi = self.kernel.feature_map(self.points)
        return with_columns(phi, np.ones(self.n)) if self.constant else phi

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

    @property
    def negativity(self) -> float | None:
        """How far rounding takes the eigenvalues below zero, or None if there are too many points to tell.

        Raises IndefiniteKernelError if it is more than rounding.
        """
        if isinstance(self._spectrum, IndefiniteKernelError):
            raise self._spectrum
        return self._spectrum

    @cached_property
    def _spectrum(self) -> float | IndefiniteKernelError | None:
        if self.kernel.semidefinite:
            return 0.0
        rows = np.flatnonzero(self.live)
        samples = [rows[:: len(rows) // 500]] if len(rows) > 2000 else []  # a part is quick, and can refute
        try:
            for tested in samples + ([rows] if len(rows) <= LARGEST_TESTED else []):
                found = require_semidefinite(symmetric(self._computed(tested, tested) - self.constant))
        except IndefiniteKernelError as error:
            sampled = f" (That is from {len(tested)} of the points.)" * (len(tested) < len(rows))
            return IndefiniteKernelError(f"{error}{sampled}", error.eigenvalue)
        return found if len(rows) <= LARGEST_TESTED else None

    @cached_property
    def _among(self) -> Callable[[Array], Rows]:
        return self.kernel.among(self.points)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_among", "_stored")}

    @cached_property
    def _stored(self) -> Array:
        return symmetric(self._computed(np.arange(self.n), np.arange(self.n)))

    def _computed(self, rows: Array, columns: Array, out: Array | None = None) -> Array:
        against = self._among(columns)
        K = np.empty((len(rows), len(columns))) if out is None else out

        def work(part: slice) -> None:
            require_finite(values := against(rows[part]))
            np.add(values, self.constant, out=K[part])

        in_blocks(work, len(rows), len(columns), self.kernel.thread_safe)
        return K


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

    def updated(self, product: Product, old: Array, beta: Array, change: Array, lasting: Array) -> Product:
        """A change too small to show in large multipliers can still correct w. After a large one, w starts afresh."""
        if abs(change).max() > 1e-3 * abs(beta).max():
            return self.times(beta, self.points.T @ beta)
        return self.times(beta, product.w + self.points.T @ change)
