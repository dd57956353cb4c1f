from dataclasses import replace
from typing import Annotated

from typer import Option

from svmqp.cli.options import DataOptions, ModelOptions, Save, Scheme, Solver, Test
from svmqp.cli.output import Outcome
from svmqp.cli.pictures import Plot
from svmqp.errors import InputError


def tune(
    source: DataOptions,
    model: ModelOptions,
    pictures: Plot,
    grid: Annotated[list[str] | None, Option(metavar="NAME=V,V,...", help="Try these values. May be repeated.")] = None,
    by: Annotated[str, Option(metavar="cv|loo-bound|radius-margin|vc", help="What to minimize.")] = "cv",
    folds: Annotated[int | None, Option(help="For cross-validation. [default: 5]")] = None,
    seed: Annotated[int | None, Option(help="Shuffles the folds. [default: 0]")] = None,
    jobs: Annotated[int | None, Option(help="Processes; -1 is one a core. [default: 1, or -1 for long work]")] = None,
    scheme: Scheme = None,
    solver: Solver = "auto",
    test: Test = None,
    save: Save = None,
) -> Outcome:
    """Choose C, the kernel's parameters and epsilon. A parameter given as a flag is held fixed."""
    import svmqp
    from svmqp.cli.problem import load_problem
    from svmqp.cli.progress import counting, progress_bar
    from svmqp.cli.records import result_record
    from svmqp.cli.scoring import scores
    from svmqp.cli.source import in_file_terms
    from svmqp.learning.grid import default_grid

    problem, asked = load_problem(source, model, test=test), dict(map(_values, grid or ()))
    fixed = {name for name, value in vars(model).items() if value is not None}
    for name in fixed & set(asked):
        raise InputError(f"{name} is both fixed by a flag and in --grid. Give one.")
    taken = fixed | set(asked) | ({"gamma"} if "sigma" in (*fixed, *asked) else set())
    usual = {} if problem.y is None else default_grid(problem.svm, problem.X, problem.y)
    with progress_bar() as update:
        found = svmqp.tune(
            problem.svm,
            problem.dataset.X,
            problem.y,
            {name: values for name, values in usual.items() if name not in taken} | asked,
            by=by,
            folds=folds,
            scale=source.scale,
            scheme=scheme,
            solver=solver,
            seed=seed,
            n_jobs=jobs if jobs is not None else -1 if problem.dataset.X.shape[0] > 1000 else 1,
            callback=counting(update, "fits"),
        )
    s = replace(found.solution, model=in_file_terms(found.solution.model, problem))
    figures, parts = scores(s.model, problem)
    if save is not None:
        svmqp.save(s, save)
        parts.append(f"Saved to {save}")
    record = {"best": found.parameters, "error": found.error, "grid": found.table.to_dict("records")}
    return Outcome(result_record(s) | record | figures, [found, *parts, *pictures.write(found)], s.status == "optimal")


def _values(text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    try:
        numbers = [float(value) for value in values.split(",")]
    except ValueError:
        raise InputError(f"--grid {text} is not a name and its numbers. Write it as --grid C=0.1,1,10.") from None
    return name.strip(), [int(value) if value.is_integer() and abs(value) < 1e9 else value for value in numbers]
