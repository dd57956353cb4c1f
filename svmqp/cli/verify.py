from typing import Annotated

from typer import Option

from svmqp.cli.options import DataOptions, ModelOptions
from svmqp.cli.output import Outcome
from svmqp.cli.pictures import PlotAndReport


def verify(
    source: DataOptions,
    answer: Annotated[str, Option(metavar="FILE", help="A LIBSVM model, a saved solution, or a table of multipliers.")],
    model: ModelOptions,
    pictures: PlotAndReport,
    b: Annotated[
        float | None, Option("--b", help="The bias that goes with the multipliers. [default: the best]")
    ] = None,
    tol: Annotated[float | None, Option(help="The bound on the scaled KKT residuals. [default: 0.001]")] = None,
) -> Outcome:
    """Check an answer from any solver."""
    import numpy as np

    import svmqp
    from svmqp.cli.answer import load_answer
    from svmqp.cli.records import report_record
    from svmqp.formatting import names_of

    problem, given = load_answer(answer, source, model)
    svm, X, y = problem.svm, problem.X, problem.y
    report = svmqp.verify(svm, X, y, b=b, tol=tol, **given)
    about = {"formulation": svm.describe(), "points": f"{X.shape[0]:,}", "answer": answer, "b": b}
    about |= names_of(
        problem.dataset.layout.columns, np.unique(np.asarray(y)) if svm.task == "classification" else None
    )
    parts = [f"Checked against {svm.describe()}", report, *pictures.write(report, about, source)]
    return Outcome(report_record(report) | {"problem": svm.describe()}, parts, report.ok)
