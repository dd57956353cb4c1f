"""The kernels as LIBSVM and scikit-learn name them."""

from typing import Any

from svmqp.errors import InputError
from svmqp.kernels.base import Kernel
from svmqp.kernels.rbf import RBF
from svmqp.kernels.standard import Linear, Polynomial, Sigmoid

KERNELS: dict[str, tuple[type[Kernel], tuple[str, ...]]] = {
    "linear": (Linear, ()),
    "poly": (Polynomial, ("degree", "gamma", "coef0")),
    "rbf": (RBF, ("gamma",)),
    "sigmoid": (Sigmoid, ("gamma", "coef0")),
}


def kernel_from(name: str, **numbers: float) -> Kernel:
    """The kernel that LIBSVM means by this name. Of its three parameters, each kernel reads some."""
    kind, parameters = KERNELS[name.replace("polynomial", "poly")]
    if "degree" in parameters and numbers["degree"] % 1:
        raise InputError(f"degree must be a whole number, not {numbers['degree']!r}.")
    return kind(**{key: (int if key == "degree" else float)(numbers[key]) for key in parameters})


def kernel_arguments(kernel: Kernel) -> dict[str, Any]:
    """The reverse. It is empty for a kernel that LIBSVM does not have."""
    for name, (kind, parameters) in KERNELS.items():
        if type(kernel) is kind:
            return {"kernel": name} | {
                key: (int if key == "degree" else float)(getattr(kernel, key)) for key in parameters
            }
    return {}
