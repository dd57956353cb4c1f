"""The kernels of the papers."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from svmqp.arrays import (
    Array,
    Matrix,
    as_matrix,
    dense,
    distinct_rows,
    require_number,
    shifted,
    squared_norms,
    typical_point,
    with_columns,
)
from svmqp.errors import InputError
from svmqp.kernels.base import Columns, Kernel


def inner_products(B: Matrix) -> Columns:
    """A ↦ ABᵀ. Products with a dense factor are the fastest, so a small sparse B is written out."""
    transposed = B.T.tocsr() if sp.issparse(B) and B.shape[0] * B.shape[1] > 2**22 else dense(B).T
    return lambda A: dense(A @ transposed)


@dataclass(frozen=True, kw_only=True)
class DotProduct(Kernel):
    """A kernel that is a function of x·z."""

    def of(self, products: Array) -> Array:
        """The kernel's values, which may be written over the products."""
        raise NotImplementedError

    def against(self, B: Matrix) -> Columns:
        products = inner_products(B)
        return lambda A: self.of(products(A))

    def diagonal(self, X: Matrix) -> Array:
        return self.of(squared_norms(X))


@dataclass(frozen=True, kw_only=True)
class Linear(DotProduct):
    """K(x, z) = x·z."""

    linear: ClassVar[bool] = True

    def of(self, products: Array) -> Array:
        return products

    @property
    def semidefinite(self) -> bool:
        return True

    def has_feature_map(self, X: Matrix) -> bool:
        return True

    def feature_map(self, X: Any) -> Matrix:
        return as_matrix(X)


@dataclass(frozen=True, kw_only=True)
class Polynomial(DotProduct):
    """K(x, z) = (γ x·z + coef0)^degree. Burbidge and Buxton have coef0 = 1, and Williams (11) has coef0 = 0."""

    degree: int = 3
    gamma: float = 1
    coef0: float = 1

    def __post_init__(self) -> None:
        if not isinstance(self.degree, Integral) or self.degree < 1:
            raise InputError(f"degree must be a whole number of at least 1, not {self.degree!r}.")
        require_number("gamma", self.gamma, above=0)
        require_number("coef0", self.coef0)

    def of(self, products: Array) -> Array:
        products *= float(self.gamma)
        products += float(self.coef0)
        power = products.copy()
        with np.errstate(over="ignore"):  # whoever uses the values refuses infinity, with advice
            for _ in range(self.degree - 1):  # many times faster than **
                power *= products
        return power

    @property
    def semidefinite(self) -> bool:
        return self.coef0 >= 0

    def has_feature_map(self, X: Matrix) -> bool:
        monomials = math.comb(X.shape[1] + self.degree, self.degree)
        return self.semidefinite and monomials <= min(max(X.shape[0], 100), 2000)

    def dependencies(self, X: Matrix) -> Matrix:
        """A shifted polynomial is a polynomial of the same degree, and near the origin its terms do not cancel."""
        return super().dependencies(shifted(X, typical_point(X)) if self.coef0 > 0 else X)

    def feature_map(self, X: Any) -> Array:
        """One column a monomial, by the multinomial theorem: (x₁², √2 x₁x₂, x₂²) for Williams (11)."""
        X = as_matrix(X)
        if not self.semidefinite:
            raise InputError("A polynomial kernel with coef0 < 0 has no real feature map. Use coef0 ≥ 0.")
        if X.shape[0] * math.comb(X.shape[1] + self.degree, self.degree) > 10**8:
            raise InputError("The feature map would have over 10⁸ entries. features(X) factors the Gram matrix.")
        Z = math.sqrt(self.gamma) * dense(X)
        if self.coef0:
            Z = with_columns(Z, np.full(len(Z), math.sqrt(self.coef0)))
        columns = []
        for factors in combinations_with_replacement(range(Z.shape[1]), self.degree):
            ways = math.factorial(self.degree) // math.prod(map(math.factorial, Counter(factors).values()))
            columns.append(math.sqrt(ways) * Z[:, factors].prod(axis=1))
        return np.column_stack(columns)


@dataclass(frozen=True, kw_only=True)
class Sigmoid(DotProduct):
    """K(x, z) = tanh(γ x·z + coef0). Both papers list it, but it is not positive semidefinite."""

    gamma: float = 1
    coef0: float = 0

    def __post_init__(self) -> None:
        require_number("gamma", self.gamma, above=0)
        require_number("coef0", self.coef0)

    def of(self, products: Array) -> Array:
        products *= float(self.gamma)
        products += float(self.coef0)
        return np.tanh(products, out=products)


@dataclass(frozen=True, kw_only=True)
class RBF(Kernel):
    """K(x, z) = exp(−γ‖x − z‖²), with γ = 1/(2σ²). With neither, γ is scikit-learn's "scale"."""

    gamma: float | None = None
    sigma: float | None = None

    nonnegative: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.gamma is not None and self.sigma is not None:
            raise InputError("Both gamma and sigma were given. Give one: gamma = 1/(2 sigma²).")
        for name, value in (("gamma", self.gamma), ("sigma", self.sigma)):
            if value is not None:
                require_number(name, value, above=0)

    def fitted(self, X: Matrix, weight: Array) -> Self:
        if self.gamma is not None:
            return self
        gamma = scale_gamma(X, weight) if self.sigma is None else 0.5 / self.sigma / self.sigma
        return replace(self, gamma=gamma, sigma=None)

    def against(self, B: Matrix) -> Columns:
        assert self.gamma is not None, "fitted() settles gamma"
        gamma, origin = float(self.gamma), typical_point(B)
        centred = shifted(B, origin)
        size = gamma * squared_norms(centred)
        # −γ‖a − b‖² = 2γ a·b − γ‖a‖² − γ‖b‖² is one matrix product, with two more columns on each side.
        exponents = inner_products(with_columns(2 * gamma * centred, -np.ones(len(size)), -size))

        def columns(A: Matrix) -> Array:
            near = shifted(A, origin)
            own = gamma * squared_norms(near)
            E = exponents(with_columns(near, own, np.ones(len(own))))
            _mend_cancellation(E, A, B, gamma, own, size)
            return np.exp(E, out=E)

        return columns

    def diagonal(self, X: Matrix) -> Array:
        return np.ones(X.shape[0])

    @property
    def semidefinite(self) -> bool:
        return True

    def dependencies(self, X: Matrix) -> Matrix:
        """Distinct points have independent images, however close to singular rounding makes their Gram matrix."""
        return distinct_rows(X)


def scale_gamma(X: Matrix, weight: Array) -> float:
    """1 / (features × the weighted variance of all entries)."""
    share, width = weight / weight.sum(), X.shape[1]
    mean = (share @ X).sum() / width
    if sp.issparse(X):
        deviations = sp.csr_array((X.data - mean, X.indices, X.indptr), shape=X.shape)
        spread = share @ (squared_norms(deviations) + (width - np.diff(X.indptr)) * mean**2)
    else:
        spread = share @ squared_norms(X - mean)
    return float(1 / spread) if spread > 1e-28 * mean**2 else 1.0


def _mend_cancellation(E: Array, A: Matrix, B: Matrix, gamma: float, size_a: Array, size_b: Array) -> None:
    """The product loses digits for two points close to each other and far from the origin: subtract those."""
    far_a, far_b = np.flatnonzero(size_a > 16), np.flatnonzero(size_b > 16)
    if not (far_a.size and far_b.size):
        return
    doubt = 1e-14 * (size_a.max() + size_b.max())
    i, j = np.nonzero(E[np.ix_(far_a, far_b)] > -40 - doubt)  # the others have K < 1e-17 anyway
    for part in np.array_split(np.arange(len(i)), len(i) // 4096 + 1):
        a, b = far_a[i[part]], far_b[j[part]]
        E[a, b] = -gamma * squared_norms(A[a] - B[b])
