"""The settings that tuning tries."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import product
from typing import Any

import numpy as np

from svmqp.arrays import Array, Matrix
from svmqp.errors import InputError
from svmqp.formulations import Formulation
from svmqp.kernels import RBF, Clipped
from svmqp.kernels.rbf import scale_gamma

EITHER = {"nu": "C", "C": "nu", "gamma": "sigma", "sigma": "gamma"}  # where both are optional, one replaces the other


def parameters_of(thing: Any) -> set[str]:
    return {field.name for field in fields(thing)} - {"kernel"}


def changed(thing: Any, changes: Mapping[str, Any]) -> Any:
    """A formulation or a kernel with other parameters."""
    optional = {field.name for field in fields(thing) if field.default is None}
    withdrawn = {EITHER[name]: None for name in changes if EITHER.get(name) in optional}
    return replace(thing, **withdrawn | dict(changes))


def with_parameters(svm: Formulation, setting: Mapping[str, Any]) -> Formulation:
    """Each name goes to the formulation if it has it, and otherwise to its kernel."""
    own, kernel = parameters_of(svm), _inner(svm)
    for name in set(setting) - own - parameters_of(kernel):
        raise InputError(
            f"{svm.describe()} has no parameter {name!r}. It has: {', '.join(sorted(own | parameters_of(kernel)))}."
        )
    kernel = changed(kernel, {name: value for name, value in setting.items() if name not in own})
    kernel = Clipped(kernel=kernel) if isinstance(svm.kernel, Clipped) else kernel
    return changed(svm, {name: value for name, value in setting.items() if name in own} | {"kernel": kernel})


def settings_of(svm: Formulation, grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    if (
        not isinstance(grid, Mapping)
        or not grid
        or not all(np.ndim(values) == 1 and len(values) for values in grid.values())
    ):
        raise InputError("There is nothing to tune. Give a grid such as {'C': [1, 10]} (--grid C=1,10).")
    lists = [[v.item() if isinstance(v, np.generic) else v for v in values] for values in grid.values()]
    lists = [[v for k, v in enumerate(values) if v not in values[:k]] for values in lists]
    settings = [dict(zip(grid, values, strict=True)) for values in product(*lists)]
    for setting in settings:  # a bad value is reported before any work
        with_parameters(svm, setting)
    return settings


def default_grid(svm: Formulation, X: Matrix, y: Array) -> dict[str, list[Any]]:
    """Powers of 4 around the sizes that the data suggest, from the simplest model to the most flexible."""
    size = _power_of_two(y.std()) if svm.task == "regression" else 1.0
    gamma, kernel = _power_of_two(scale_gamma(X, np.ones(X.shape[0]))), _inner(svm)
    grid: dict[str, list[Any]] = {
        "C": [size * 4.0**k for k in range(-2, 5)],
        "gamma": [gamma * 4.0**k for k in (range(-3, 3) if isinstance(kernel, RBF) else range(-2, 1))],
        "degree": [2, 3, 4],
        "epsilon": [size / 4**k for k in (1, 2, 3)],
    }
    return {name: values for name, values in grid.items() if name in parameters_of(svm) | parameters_of(kernel)}


def _inner(svm: Formulation) -> Any:
    return svm.kernel.kernel if isinstance(svm.kernel, Clipped) else svm.kernel


def _power_of_two(value: float) -> float:
    return float(2.0 ** np.round(np.log2(value or 1)))
