"""Kernels, and their Gram matrices."""

from svmqp.kernels.base import Constant, Kernel, ProductKernel, SumKernel
from svmqp.kernels.function import Function, as_kernel
from svmqp.kernels.matrices import Clipped, FittedClipped, Precomputed
from svmqp.kernels.rbf import RBF
from svmqp.kernels.standard import Linear, Polynomial, Sigmoid

__all__ = [
    "RBF",
    "Clipped",
    "Constant",
    "FittedClipped",
    "Function",
    "Kernel",
    "Linear",
    "Polynomial",
    "Precomputed",
    "ProductKernel",
    "Sigmoid",
    "SumKernel",
    "as_kernel",
]
