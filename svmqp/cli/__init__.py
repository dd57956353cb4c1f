"""The command line: one file a command. They import the library only when they run, so that --help is quick."""

import typer

from svmqp.cli import compare, examples, grade, predict, solve, solvers, verify
from svmqp.cli.command import command

app = typer.Typer(
    help="Support vector machines, solved as primal and as dual and checked independently of the solver.\n\n"
    "Try: svmqp compare example:xor\n\nExit codes: 0 certified, 1 not certified or not separable, 2 bad input.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for function in (
    solve.solve,
    compare.compare,
    verify.verify,
    predict.predict,
    grade.grade,
    solvers.solvers,
    examples.examples,
):
    app.command()(command(function))


def main() -> None:
    app(prog_name="svmqp")
