"""Kernels, and their Gram matrices."""

from svmqp.kernels.base import Function, Kernel, as_kernel
from svmqp.kernels.matrices import Clipped, Precomputed
from svmqp.kernels.standard import RBF, Linear, Polynomial, Sigmoid

__all__ = ["RBF", "Clipped", "Function", "Kernel", "Linear", "Polynomial", "Precomputed", "Sigmoid", "as_kernel"]
