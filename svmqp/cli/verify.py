from typing import Annotated

from typer import Option

from svmqp.cli.options import DataOptions, ModelOptions
from svmqp.cli.output import Outcome


def verify(
    source: DataOptions,
    answer: Annotated[str, Option(metavar="FILE", help="A table of multipliers, one row a point.")],
    model: ModelOptions,
    b: Annotated[
        float | None, Option("--b", help="The bias that goes with the multipliers. [default: the best]")
    ] = None,
    tol: Annotated[float | None, Option(help="The bound on the scaled KKT residuals. [default: 0.001]")] = None,
) -> Outcome:
    """Check an answer from any solver."""
    import svmqp
    from svmqp.cli.problem import load_problem
    from svmqp.cli.records import report_record
    from svmqp.files.multipliers import read_multipliers

    problem = load_problem(source, model)
    given = read_multipliers(answer, source.encoding, problem.svm.task)
    report = svmqp.verify(problem.svm, problem.X, problem.y, b=b, tol=tol, **given)
    return Outcome(report_record(report), [report], report.ok)
