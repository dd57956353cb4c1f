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
) -> Outcome:
    """Solve one problem and check the answer."""
    import svmqp
    from svmqp.cli.problem import against_the_rest, load_problem
    from svmqp.cli.records import solution_record
    from svmqp.cli.scoring import score

    problem = load_problem(source, model)
    task = problem.svm.task
    tested = None if test is None else svmqp.read(test, encoding=source.encoding, like=problem.dataset, task=task)
    s = svmqp.solve(problem.svm, problem.X, problem.y, side, solver, tol=tol, time_limit=time_limit, raw=raw)
    figures, words = score(task, s.predict(problem.X), problem.y)
    record, lines = solution_record(s) | {"train": figures}, [f"Training data: {words}"]
    if tested is not None:
        points = tested.X if problem.scaling is None else problem.scaling(tested.X)
        record["test"], words = score(task, s.predict(points), against_the_rest(tested.y, problem.positive))
        lines.append(f"Test data: {words}")
    return Outcome(record, [s, "\n".join(lines)], s.status == "optimal")
