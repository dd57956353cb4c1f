"""The file that --answer names, and the problem that it answers."""

from dataclasses import replace
from typing import Any

from svmqp.cli.options import DataOptions, ModelOptions
from svmqp.cli.problem import Problem, load_problem
from svmqp.cli.source import layout_of
from svmqp.errors import InputError
from svmqp.files.libsvm_model import LibsvmModel
from svmqp.files.multipliers import read_multipliers
from svmqp.files.saved import Described, is_saved, load
from svmqp.formulations import OneClass
from svmqp.learning.multiclass import solutions_of


def load_answer(file: str, source: DataOptions, options: ModelOptions) -> tuple[Problem, dict[str, Any]]:
    """The problem, and the answer as `verify` takes it. Flags override what the file says of its problem."""
    if not is_saved(file, source.encoding):
        problem = load_problem(source, options)
        return problem, read_multipliers(file, source.encoding, problem.svm.task)
    answer = load(file)
    model, svm = answer.model, solutions_of(answer)[0].formulation
    if isinstance(svm, Described):
        raise InputError(f"{file} is of {svm.describe()}, whose code a file cannot hold. Use check in Python.")
    positive = (model.source or {}).get("positive")
    if positive is not None and source.positive is None:
        source = replace(source, positive=str(positive))
    problem = load_problem(source, options, svm, layout_of(model))
    svm, X = problem.svm, problem.dataset.X
    if model.scaling is not None:
        if source.scale is not None and (model.scaling(X) != problem.X).any():
            raise InputError(f"{file} was scaled in another way, and remembers how. Leave out --scale.")
        problem = replace(problem, scaling=None)
    if isinstance(answer, LibsvmModel) and isinstance(svm, OneClass) and options.nu is None:
        svm = replace(svm, nu=min(answer.beta.sum() / X.shape[0], 1))  # its multipliers sum to νn
    return replace(problem, svm=svm), {"answer": answer}
