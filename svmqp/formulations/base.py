"""What formulations have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from numbers import Real
from typing import Any, ClassVar

import cvxpy as cp

from svmqp.arrays import require_choice
from svmqp.data import Data, prepare
from svmqp.duality.dualize import dualize
from svmqp.errors import InputError
from svmqp.formatting import number
from svmqp.formulations.mathematics import Mathematics
from svmqp.kernels import Kernel, Linear, as_kernel
from svmqp.optimality.standard_form import StandardForm

LARGEST_WHOLE = 25_000_000  # entries of the matrix in a whole problem; cvxpy needs about 150 bytes for each


@dataclass(frozen=True, kw_only=True)
class Formulation:
    """An optimization problem that learns from data. It holds parameters, never data.

    One of your own is a frozen dataclass with a method `primal(X, y)`, whose variables named "w" and "b" give the
    decision function. `task` is "classification" (y comes as ±1), "regression" or "novelty".
    """

    kernel: Kernel = field(default_factory=Linear)

    task: ClassVar[str] = "classification"
    normalized: ClassVar[bool] = False  # the multipliers' sum is fixed, whatever the scale of the weights
    radial: ClassVar[bool] = False  # the decision function is 2w·φ(x) + b − K(x, x)

    def __init_subclass__(cls) -> None:
        """A class that restates one side must not inherit what was derived from the old statement."""

        def depth(name: str) -> int:
            return next(k for k, ancestor in enumerate(cls.__mro__) if name in vars(ancestor))

        primal, dual, form, written = map(depth, ("primal", "dual", "standard_form", "mathematics"))
        author = cls.__mro__[written]  # any method of the class that wrote the formulas may be a part of them
        changed = min(depth(name) for name in dir(author) if name[0] != "_" and callable(getattr(author, name)))
        outdated = {"dual": primal < dual, "standard_form": min(primal, dual) < form, "mathematics": changed < written}
        for name in outdated:
            if outdated[name]:
                setattr(cls, name, vars(Formulation)[name])

    def __post_init__(self) -> None:
        object.__setattr__(self, "kernel", as_kernel(self.kernel))
        require_choice("task", self.task, ("classification", "regression", "novelty"))

    def primal(self, X: Any, y: Any = None, sample_weight: Any = None) -> cp.Problem:
        """The primal as a plain cvxpy problem."""
        raise InputError(f"{type(self).__name__} has no primal. Give it a method primal(self, X, y).")

    def dual(self, X: Any, y: Any = None, sample_weight: Any = None) -> cp.Problem:
        """The dual as a plain cvxpy problem. Unless a formulation writes it out, it is derived from the primal."""
        return dualize(self.primal(X, y, **{} if sample_weight is None else {"sample_weight": sample_weight}))

    def standard_form(self, data: Data) -> StandardForm | None:
        """The dual as plain numbers, if it has that shape."""
        return None

    def mathematics(self) -> Mathematics | None:
        """The primal and the dual as formulas, if they are written out."""
        return None

    def _repr_latex_(self) -> str | None:
        mathematics = self.mathematics()
        return None if mathematics is None else mathematics.in_notebook(self)

    def describe(self, kernel: Kernel | None = None) -> str:
        """A short form of the repr, with the kernel as it was fitted."""
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "kernel"}
        shown = [f"{name}={number(value)}" for name, value in values.items() if str(value) not in ("None", "free")]
        return f"{type(self).__name__}({', '.join([*shown, f'kernel={(kernel or self.kernel).describe()}'])})"

    def data(self, X: Any, y: Any = None, sample_weight: Any = None) -> Data:
        """The arguments checked, with labels as ±1 and class weights folded into the weights."""
        if isinstance(X, Data):
            return X
        class_weight = getattr(self, "class_weight", None)
        return prepare(X, y, sample_weight, kernel=self.kernel, task=self.task, class_weight=class_weight)

    def whole(self, X: Any, y: Any, sample_weight: Any, side: str) -> Data:
        """The data for a whole cvxpy problem: small enough for one, and without the points of weight 0."""
        data = self.data(X, y, sample_weight)
        require_room(data, side)
        return data.weighted()


def require_room(data: Data, side: str) -> None:
    entries = data.X.size if side == "primal" and data.kernel.linear else data.n**2
    if entries > LARGEST_WHOLE:
        raise InputError(
            f"The whole {side} on {data.n:,} points has a matrix of {entries:,} entries and needs about "
            f"{entries * 150 / 2**30:,.0f} GiB of memory. The limit is {LARGEST_WHOLE:,} entries (a kernel on 5,000 "
            "points). Solve the dual with method='working-set', or use fewer points."
        )


def with_numbers(svm: Formulation, convert: Callable[[Any], Any], kind: type = Real) -> Formulation:
    """The formulation with its numbers of this kind converted."""
    values = {field.name: getattr(svm, field.name) for field in fields(svm) if field.init}
    numbers = {name: convert(v) for name, v in values.items() if isinstance(v, kind) and not isinstance(v, bool)}
    return replace(svm, **numbers) if numbers else svm


def without_fractions(svm: Formulation) -> Formulation:
    """For work in floats: a Fraction times an array of floats is an array of objects."""
    return with_numbers(svm, float, Fraction)
