"""What every kernel can do, and the wrapper that makes a kernel of any function."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from svmqp.arrays import Array, Matrix, as_matrix, dense, distinct_rows, padded
from svmqp.errors import InputError
from svmqp.formatting import number
from svmqp.kernels.spectrum import factor, has_clear_rank, require_semidefinite, symmetric

Columns: TypeAlias = Callable[[Matrix], Array]
"""K(·, B) for fixed points B: it takes points A and returns K(A, B)."""


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """An inner product K(x, z) = φ(x)·φ(z). Calling it with two tables of points gives their Gram matrix."""

    linear: ClassVar[bool] = False  # φ(x) = x, so w can be kept in place of the support vectors
    nonnegative: ClassVar[bool] = False  # K ≥ 0 everywhere
    thread_safe: ClassVar[bool] = True

    def __call__(self, A: Any, B: Any) -> Array:
        A, B = as_matrix(A, "A"), as_matrix(B, "B")
        kernel = self.fitted(B, np.ones(B.shape[0]))
        if A.shape[1] != B.shape[1]:
            raise InputError(f"A has {A.shape[1]} columns and B has {B.shape[1]}. Give points of one width.")
        return kernel.against(kernel.keep(B, np.arange(B.shape[0])))(A)

    def describe(self) -> str:
        """A short form of the repr."""

        def short(value: Any) -> str:
            return value.describe() if isinstance(value, Kernel) else getattr(value, "__name__", None) or number(value)

        values = {field.name: getattr(self, field.name) for field in fields(self) if field.repr}
        shown = [f"{name}={short(value)}" for name, value in values.items() if value is not None and value is not False]
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def precomputed(self) -> bool:
        """Whether the points are rows of kernel values, with no features of their own."""
        return False

    def against(self, B: Matrix) -> Columns:
        """Do the work that depends on B alone, once."""
        raise NotImplementedError

    def keep(self, X: Matrix, rows: Array) -> Matrix:
        """What `against` needs to know about these training points."""
        return X[rows]

    def widened(self, kept: Matrix, width: int) -> tuple[Self, Matrix]:
        """The kernel and the kept points, with features added that were 0 all through training."""
        return self, padded(kept, width)

    def fitted(self, X: Matrix, weight: Array) -> Self:
        """This kernel with whatever depends on the training data filled in."""
        return self

    @property
    def semidefinite(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite without a test."""
        return False

    def diagonal(self, X: Matrix) -> Array:
        """K(x, x) for each training point."""
        parts = np.array_split(np.arange(X.shape[0]), X.shape[0] // 128 + 1)
        return np.concatenate([self.against(self.keep(X, rows))(X[rows]).diagonal() for rows in parts])

    def new_diagonal(self, X: Matrix, given: Array | None) -> Array:
        """K(x, x) for new points."""
        if given is not None:
            raise InputError("diagonal= is for a precomputed kernel. This kernel computes it, so leave it out.")
        return self.diagonal(X)

    def feature_map(self, X: Any) -> Matrix:
        """φ(x) for each row, for the kernels that have a finite formula for it."""
        raise InputError(f"{type(self).__name__} has no explicit feature map. features(X) factors its Gram matrix.")

    def has_feature_map(self, X: Matrix) -> bool:
        """Whether φ(x) has a formula that is short enough to use on these points."""
        return False

    def features(self, X: Any) -> Matrix:
        """Φ with ΦΦᵀ = K(X, X): the feature map where there is a short one, else a factor of the Gram matrix."""
        X = as_matrix(X)
        if self.has_feature_map(X):
            return self.feature_map(X)
        K = self(X, X)
        if not self.semidefinite:
            K = symmetric(K)
            require_semidefinite(K)
        return factor(K)

    def dependencies(self, X: Matrix) -> Matrix:
        """A matrix A such that Σβφ(x) = 0 whenever Aᵀβ = 0."""
        if self.has_feature_map(X):
            return self.feature_map(X)
        K = self.against(self.keep(X, np.arange(X.shape[0])))(X)
        return K if has_clear_rank(K) else distinct_rows(X)


@dataclass(frozen=True, kw_only=True)
class Function(Kernel):
    """Any function (A, B) → Gram matrix. `psd=True` vouches that it is positive semidefinite, in place of a test."""

    function: Callable[[Any, Any], Any]
    psd: bool = False

    thread_safe: ClassVar[bool] = False

    @property
    def semidefinite(self) -> bool:
        return self.psd

    def against(self, B: Matrix) -> Columns:
        def columns(A: Matrix) -> Array:
            advice = "It must take two tables A and B (sparse if X is) and return the matrix of K(a, b)."
            try:
                K = np.array(dense(self.function(A.copy(), B.copy())), dtype=float)
            except (ValueError, TypeError, IndexError) as error:
                raise InputError(f"The kernel function failed with {error!r}. {advice}") from error
            if K.shape != (A.shape[0], B.shape[0]):
                raise InputError(
                    f"The kernel function returned shape {K.shape} for {A.shape[0]} and {B.shape[0]} points. {advice}"
                )
            return K

        return columns


def as_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel) and not isinstance(kernel, type):
        return Function(function=kernel)
    raise InputError(f"kernel must be like Linear() or RBF(gamma=1), or a function (A, B) → matrix, not {kernel!r}.")
