"""The file that --answer names, and the problem that it answers."""

from dataclasses import replace
from typing import Any

from svmqp.cli.options import DataOptions, ModelOptions
from svmqp.cli.problem import load_problem
from svmqp.cli.source import layout_of
from svmqp.errors import InputError
from svmqp.files.libsvm_model import LibsvmModel
from svmqp.files.multipliers import read_multipliers
from svmqp.files.saved import Described, is_saved, load
from svmqp.formulations import Formulation, OneClass
from svmqp.learning.multiclass import solutions_of


def load_answer(file: str, source: DataOptions, options: ModelOptions) -> tuple[Formulation, Any, Any, dict[str, Any]]:
    """The formulation, X, y, and the answer as `verify` takes it. Flags override what the file says of its problem."""
    if not is_saved(file, source.encoding):
        problem = load_problem(source, options)
        return problem.svm, problem.X, problem.y, read_multipliers(file, source.encoding, problem.svm.task)
    answer = load(file)
    model, svm = answer.model, solutions_of(answer)[0].formulation
    if isinstance(svm, Described):
        raise InputError(f"{file} is of {svm.describe()}, whose code a file cannot hold. Use check in Python.")
    positive = (model.source or {}).get("positive")
    if positive is not None and source.positive is None:
        source = replace(source, positive=str(positive))
    problem = load_problem(source, options, svm, layout_of(model))
    svm, X = problem.svm, problem.X if model.scaling is None else problem.dataset.X
    if model.scaling is not None and source.scale is not None and (model.scaling(X) != problem.X).any():
        raise InputError(f"{file} was scaled in another way, and remembers how. Leave out --scale.")
    if isinstance(answer, LibsvmModel) and isinstance(svm, OneClass) and options.nu is None:
        svm = replace(svm, nu=min(answer.beta.sum() / X.shape[0], 1))  # its multipliers sum to νn
    return svm, X, problem.y, {"answer": answer}
