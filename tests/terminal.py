"""Run the command line in this process."""

import json

from typer.testing import CliRunner

from svmqp.cli import app


def run(*arguments, code=0):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def run_json(*arguments, code=0):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json", code=code).stdout, parse_constant=refuse)


def write_csv(path, X, y=None, header=None):
    rows = [[*map(repr, map(float, x)), *([] if y is None else [str(y[i])])] for i, x in enumerate(X)]
    path.write_text("\n".join(",".join(row) for row in ([header] if header else []) + rows) + "\n", encoding="utf-8")
    return path
