"""From the options to a formulation and its data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from svmqp.arrays import Array, Matrix, dense, require_choice
from svmqp.cli.options import DataOptions, ModelOptions
from svmqp.errors import InputError
from svmqp.files.dataset import Dataset, Layout
from svmqp.files.examples import example
from svmqp.files.read import read
from svmqp.formulations import EpsilonSVR, Formulation, HardMargin, NuSVC, NuSVR, OneClass, SoftMargin, Sphere
from svmqp.kernels import RBF, Clipped, Linear, Polynomial, Sigmoid
from svmqp.learning.grid import changed, parameters_of
from svmqp.learning.multiclass import solve_multiclass
from svmqp.scaling import Scaling
from svmqp.solving.solve import solve

MODELS = {
    "hard": HardMargin(),
    "soft": SoftMargin(),
    "svr": EpsilonSVR(),
    "sphere": Sphere(nu=0.1),
    "one-class": OneClass(),
    "nu-svc": NuSVC(),
    "nu-svr": NuSVR(),
}
KERNELS = {"linear": Linear(), "poly": Polynomial(), "rbf": RBF(), "sigmoid": Sigmoid()}


@dataclass(frozen=True)
class Problem:
    svm: Formulation
    dataset: Dataset
    scaling: Scaling | None
    positive: Any  # the label that --positive named, as the data spell it
    test: Dataset | None

    @property
    def X(self) -> Matrix:
        return self.dataset.X if self.scaling is None else self.scaling(self.dataset.X)

    @property
    def named_X(self) -> Any:
        """For small data whose column names are to be shown."""
        columns = self.dataset.layout.columns
        return pd.DataFrame(dense(self.X), columns=list(columns)) if columns else self.X

    @property
    def y(self) -> Array | None:
        y = None if self.svm.task == "novelty" else self.dataset.y
        return y if self.positive is None else np.where(y == self.positive, 1, -1)

    @property
    def many_classes(self) -> bool:
        return self.svm.task == "classification" and len(np.unique(np.asarray(self.y))) > 2

    def solve(self, scheme: str | None, **settings: Any) -> Any:
        """With one machine, or with several if there are more than two classes."""
        if self.many_classes:
            return solve_multiclass(self.svm, self.X, self.y, scheme or "ovr", **settings)
        if scheme is not None:
            raise InputError("--scheme is for more than two classes. Leave it out.")
        return solve(self.svm, self.X, self.y, **settings)


def load_problem(
    source: DataOptions,
    model: ModelOptions,
    start: Formulation | None = None,
    like: Layout | None = None,
    test: str | None = None,
) -> Problem:
    """`start` and `like` are a saved answer's formulation and layout."""
    svm = formulation(model, start or (example(name).svm if (name := example_name(source.data)) else MODELS["soft"]))
    dataset = load_dataset(source, svm.task, like)
    if source.positive is not None and svm.task != "classification":
        raise InputError("--positive names a class, and this model has none. Leave it out.")
    scaling = None if source.scale is None else Scaling.fit(dataset.X, source.scale)
    positive = None if source.positive is None else _label(source.positive, dataset.y)
    tested = None if test is None else read(test, encoding=source.encoding, like=dataset, task=svm.task)
    return Problem(svm, dataset, scaling, positive, tested)


def example_name(data: str) -> str | None:
    return data.removeprefix("example:") or " " if data.startswith("example:") else None


def load_dataset(source: DataOptions, task: str, like: Layout | None = None) -> Dataset:
    if name := example_name(source.data):
        if source.target is not None or source.drop:
            raise InputError("--target and --drop are for files. An example has no columns to choose.")
        return example(name).dataset()
    return read(
        source.data, target=source.target, drop=source.drop or (), encoding=source.encoding, task=task, like=like
    )


def formulation(options: ModelOptions, start: Formulation) -> Formulation:
    """`start`, with whatever the flags override."""
    name = options.model
    if name is None and isinstance(start, HardMargin) and (options.C, options.k) != (None, None):
        name = "soft"
    svm = _configured("model", MODELS, name, start, options)
    kernel = _configured("kernel", KERNELS, options.kernel, start.kernel, options)
    return replace(svm, kernel=Clipped(kernel=kernel) if options.clip else kernel)


def _configured(flag: str, table: dict[str, Any], name: str | None, start: Any, options: ModelOptions) -> Any:
    if name is not None:
        require_choice(f"--{flag}", name, table)
        start = start if type(start) is type(table[name]) else table[name]
    changes = {}
    for parameter, value in vars(options).items():
        takers = [key for key, entry in table.items() if parameter in parameters_of(entry)]
        if value is not None and takers:
            if parameter not in parameters_of(start):
                dashes = "-" if parameter == "C" else "--"
                raise InputError(
                    f"{dashes}{parameter} means nothing to {type(start).__name__}. "
                    f"Leave it out, or give --{flag} {' or '.join(takers)}."
                )
            changes[parameter] = value
    return changed(start, changes)


def _label(typed: str, y: Any) -> Any:
    labels = np.unique(y).tolist()
    for label in labels:
        try:
            if label == (typed.strip() if isinstance(label, str) else float(typed)):
                return label
        except ValueError:
            break
    raise InputError(f"--positive {typed} is not one of the labels, which are {', '.join(map(str, labels[:20]))}.")
