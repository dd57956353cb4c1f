"""Any function as a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.arrays import Array, Matrix, dense
from svmqp.errors import InputError
from svmqp.kernels.base import Columns, Kernel


@dataclass(frozen=True, kw_only=True)
class Function(Kernel):
    """Any function (A, B) → Gram matrix. `psd=True` vouches that it is positive semidefinite, in place of a test."""

    function: Callable[[Any, Any], Any]
    psd: bool = False

    @property
    def thread_safe(self) -> bool:
        return False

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
