import csv
import dataclasses
import inspect
import sys
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import smo
from sklearn.svm import SVC
from terminal import run, run_json

from svmqp import InputError, grade

SOLVER = f"import os, sys, time\nimport numpy as np\n{inspect.getsource(smo.smo)}\n{inspect.getsource(smo.right)}\n"


def with_sklearn(X, y, C, kernel):
    model, alpha = SVC(C=C, kernel=kernel).fit(X, y), np.zeros(len(y))
    alpha[model.support_] = abs(model.dual_coef_[0])
    return alpha, model.intercept_


def with_cvxpy(X, y, C, kernel):
    K, alpha = kernel(X, X), cp.Variable(len(y))
    dual = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y))) / 2
    cp.Problem(cp.Maximize(dual), [alpha >= 0, alpha <= C, y @ alpha == 0]).solve()
    asked, free = y - K @ (alpha.value * y), abs(alpha.value - C / 2) < C / 2 - 1e-4
    return alpha.value, asked[free].mean() if free.any() else asked.mean()


@pytest.mark.parametrize("seed", range(4))
def test_right_solvers_pass(seed):
    for fit in (partial(smo.simplified, seed=seed), with_sklearn, with_cvxpy):
        result = grade(fit, seed)
        assert result.passed is True, result


@pytest.mark.parametrize("bug", smo.BUGS)
def test_seeded_bugs_fail(bug):
    code, fit = smo.BUGS[bug]
    result = grade(fit)
    assert result.passed is False
    assert code in set(result.table["finding"])


def test_a_bias_that_needs_a_free_point_fails_only_without_one():
    def fit(X, y, C, kernel):
        alpha, b = smo.right(X, y, C, kernel)
        return alpha, b if ((alpha > 0) & (alpha < C)).any() else 0

    assert grade(fit).table.query("not passed")["case"].tolist() == ["no free support vector"]


@pytest.mark.parametrize(
    ("spoil", "finding"),
    [
        (lambda alpha, b: 1 / 0, "error"),
        (lambda alpha, b: sys.exit(), "error"),
        (lambda alpha, b: None, "malformed"),
        (lambda alpha, b: alpha, "malformed"),
        (lambda alpha, b: (alpha, None), "malformed"),
        (lambda alpha, b: (alpha, np.nan), "malformed"),
        (lambda alpha, b: (alpha, "b"), "malformed"),
        (lambda alpha, b: (b, alpha), "malformed"),
        (lambda alpha, b: (alpha[1:], b), "malformed"),
        (lambda alpha, b: (alpha * np.nan, b), "malformed"),
        (lambda alpha, b: (alpha * 1e300, b), "malformed"),
    ],
)
def test_a_mishap_costs_one_case(spoil, finding):
    def fit(X, y, C, kernel):
        answer = smo.right(X, y, C, kernel)
        return spoil(*answer) if C == 2 else answer

    assert grade(fit).table.query("not passed")["finding"].tolist() == [finding]


def test_shapes_that_mean_the_same():
    assert grade(smo.afterwards(lambda alpha, b, *_: (alpha[:, None], np.array(b)))).passed
    assert grade(smo.afterwards(lambda alpha, b, *_: [alpha.tolist(), np.array([[b]])])).passed


def test_fit_cannot_change_its_problem():
    def fit(X, y, C, kernel):
        X *= 2
        return smo.right(X, y, C, kernel)

    assert not grade(fit).passed


def test_the_result_and_the_settings():
    rough = smo.altered(tol=0.1)
    result = grade(rough)
    assert "Failed" in repr(result)
    assert "unconverged" in result._repr_html_()
    assert grade(rough, tol=0.2).passed
    assert result.table.equals(grade(rough).table)
    assert not result.table.equals(grade(rough, seed=1).table)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.tol = 1
    for bad in ({"fit": "a.py"}, {"seed": -1}, {"tol": 0}):
        with pytest.raises(InputError, match=next(iter(bad))):
            grade(**{"fit": rough} | bad)


def test_accidents_in_a_submission_cost_their_own_cases(tmp_path, capfd):
    file = tmp_path / "accidents.py"
    file.write_text(
        SOLVER
        + """
print("loading")
def fit(X, y, C, kernel):
    print("noise" * 100_000)
    os.write(1, b"noise"), os.write(2, b"noise")
    mishap = {2: lambda: time.sleep(600), 0.05: lambda: os._exit(3), 30: sys.exit, 0.5: input}
    mishap.get(C, int)()
    return right(X, y, C, kernel)
"""
    )
    cases = run_json("grade", file, "--time-limit", 2, code=1)["submissions"][0]["cases"]
    assert [case["finding"] for case in cases if not case["passed"]] == ["timeout", "crash", "error", "error"]
    assert "noise" not in "".join(capfd.readouterr())


def test_marks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"=1+1.py": SOLVER + "fit = right", "syntax.py": "def fit(:", "empty.py": ""}.items():
        Path(name).write_text(text)
    shown = run("grade", "=1+1.py", "syntax.py", "empty.py", "--csv", "marks.csv", code=1).stdout
    assert "SyntaxError" in shown
    assert "no function fit" in " ".join(shown.split())
    rows = csv.DictReader(Path("marks.csv").read_text().splitlines())
    marks = {row["file"]: (row["passed"], row["cases_passed"] == row["cases"]) for row in rows}
    assert marks == {"'=1+1.py": ("True", True), "syntax.py": ("False", False), "empty.py": ("False", False)}
    assert run_json("grade", "=1+1.py", "--seed", 3)["passed"] is True


def test_bad_input_is_refused_before_any_work(tmp_path):
    file = tmp_path / "a.py"
    file.write_text("kept")
    for bad in (["missing.py"], ["--csv", file], ["--csv", tmp_path / "no" / "m.csv"], ["--time-limit", 0]):
        assert "Error" in run("grade", file, *bad, code=2).stderr
    assert file.read_text() == "kept"
