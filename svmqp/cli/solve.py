from dataclasses import replace
from typing import Annotated

from typer import Option

from svmqp.cli.options import DataOptions, ModelOptions, Raw, TimeLimit, Tol
from svmqp.cli.output import Outcome


def solve(
    source: DataOptions,
    model: ModelOptions,
    side: Annotated[str, Option(metavar="dual|primal", help="Which problem the backend gets.")] = "dual",
    solver: Annotated[str, Option(metavar="NAME", help="A backend from `svmqp solvers`.")] = "auto",
    tol: Tol = 1e-8,
    time_limit: TimeLimit = None,
    raw: Raw = False,
    test: Annotated[str | None, Option(metavar="FILE", help="Score the model on this file.")] = None,
    save: Annotated[str | None, Option(metavar="FILE", help="Save the solution, for `svmqp predict`.")] = None,
    format: Annotated[str | None, Option(metavar="json|libsvm", help="How to save it. [default: json]")] = None,
) -> Outcome:
    """Solve one problem and check the answer."""
    import svmqp
    from svmqp.cli.problem import load_problem
    from svmqp.cli.records import solution_record
    from svmqp.cli.scoring import score
    from svmqp.cli.source import apply, in_file_terms

    if format is not None and save is None:
        raise svmqp.InputError("--format says how to save. Give --save FILE too.")
    problem = load_problem(source, model)
    task, scored = problem.svm.task, {"train": problem.dataset}
    if test is not None:
        scored["test"] = svmqp.read(test, encoding=source.encoding, like=problem.dataset, task=task)
    s = svmqp.solve(problem.svm, problem.X, problem.y, side, solver, tol=tol, time_limit=time_limit, raw=raw)
    s = replace(s, model=in_file_terms(s.model, problem))
    record, lines = solution_record(s), []
    for name, dataset in scored.items():
        record[name], words = score(task, *apply(s.model, dataset))
        lines.append(f"{'Training' if name == 'train' else 'Test'} data: {words}")
    if save is not None:
        svmqp.save(s, save, format or "json")
        lines.append(f"Saved to {save}")
    return Outcome(record, [s, "\n".join(lines)], s.status == "optimal")
