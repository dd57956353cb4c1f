import subprocess
import sys

import numpy as np
import pytest
from known import LINE4, codes, data_for, named, papers
from numpy.testing import assert_allclose

from svmqp import RBF, EpsilonSVR, HardMargin, SoftMargin, Sphere, solve, verify

RIGHT = [0, 0.5, 0.5, 0]


def message(report, code):
    return " ".join(finding.message for finding in report.findings if finding.code == code)


def test_a_right_answer_passes_in_every_form():
    for given in (
        {"alpha": RIGHT},
        {"alpha": RIGHT, "b": -2},
        {"beta": [0, -0.5, 0.5, 0]},
        {"w": [1]},
        {"w": [1], "b": -2},
    ):
        report = verify(SoftMargin(C=10), *LINE4, tol=1e-9, **given)
        assert report.ok
        assert_allclose([report.primal_objective, report.dual_objective], 0.5)
        assert_allclose(report.points["alpha"], RIGHT, atol=1e-12)


def test_primal_feasibility_names_its_point():
    report = verify(HardMargin(), *LINE4, alpha=RIGHT, b=-1.5)
    assert not report.ok
    assert_allclose(report.points["primal_feasibility"], [0, 0.5, 0, 0], atol=1e-9)
    assert "point 1" in message(report, "primal-feasibility")


def test_dual_feasibility_names_its_point():
    report = verify(SoftMargin(C=1), *LINE4, alpha=RIGHT, sample_weight=[1, 1, 0.25, 1])
    assert not report.ok
    assert np.flatnonzero(report.points["dual_feasibility"]).tolist() == [2]
    assert "point 2" in message(report, "dual-feasibility")


def test_complementarity_names_its_point():
    report = verify(SoftMargin(C=10), *LINE4, alpha=[0.1, 0.35, 0.45, 0], b=-2)  # w is still 1
    assert not report.ok
    assert np.flatnonzero(report.points["complementarity"] > 1e-9).tolist() == [0]
    assert "point 0" in message(report, "complementarity")
    assert report.stationarity == report.dual_feasibility == report.primal_feasibility == 0


def test_stationarity_names_its_point():
    X, y, alpha = [[1, 1], [-1, 1], [0, -1]], [1, -1, -1], [48 / 95, 28 / 95, 4 / 19]
    assert verify(SoftMargin(k=2), X, y, alpha=alpha).ok
    report = verify(SoftMargin(k=2), X, y, alpha=alpha, b=-9 / 19, sample_weight=[1, 2, 1])
    assert np.flatnonzero(report.points["stationarity"] > 1e-9).tolist() == [1]
    assert "point 1" in message(report, "stationarity")


def test_w_must_be_the_sum_of_its_multipliers():
    report = verify(SoftMargin(C=10), *LINE4, alpha=[0, 0.4, 0.4, 0], w=[1], b=-2)
    assert "w is 0.2 away" in message(report, "stationarity")


def test_a_zero_gap_without_the_equality_is_rejected():
    unbiased = solve(SoftMargin(C=10, bias="none"), *LINE4)
    report = verify(SoftMargin(C=10), *LINE4, alpha=unbiased.alpha, b=0)
    assert abs(report.gap) < 1e-12
    assert not report.ok
    assert "dual-feasibility" in codes(report)


def test_a_small_gap_at_small_C_is_rejected():
    svm = SoftMargin(C=1e-6)
    X, y = data_for(svm)
    alpha = solve(svm, X, y).alpha.copy()
    alpha[y < 0] = alpha[y < 0].mean()
    report = verify(svm, X, y, alpha=alpha)
    assert report.gap < 1e-4
    assert not report.ok


@pytest.mark.parametrize("svm", papers() + papers(bias="penalized") + papers(bias="none"), ids=named)
def test_w_alone_is_enough(svm):
    X, y = data_for(svm)
    s = solve(svm, X, y)
    assert verify(svm, X, y, w=s.w, b=s.b, tol=1e-8).ok
    assert verify(svm, X, y, w=s.w, tol=1e-8).ok
    assert not verify(svm, X, y, w=1.05 * s.w + 0.01).ok


@pytest.mark.parametrize("svm", papers(kernel=RBF(gamma=1)) + papers(bias="penalized") + papers(bias="none"), ids=named)
def test_a_wrong_b_or_beta_is_rejected(svm):
    X, y = data_for(svm)
    s = solve(svm, X, y)
    assert verify(svm, X, y, beta=s.beta, b=s.b, tol=1e-8).ok
    assert not verify(svm, X, y, beta=s.beta, b=s.b_interval[1] + 0.05).ok
    assert not verify(svm, X, y, beta=0.97 * s.beta).ok


def test_roles():
    s = solve(SoftMargin(), [[0], [1], [2], [4], [5], [6], [-1]], [-1, -1, -1, 1, 1, 1, 1])  # f = 0.4x − 1
    on, inside = "on the margin", "inside the margin"
    assert s.kkt.points["role"].tolist() == [on, inside, inside, inside, on, "beyond the margin", "misclassified"]
    tube = solve(
        EpsilonSVR(C=0.1, epsilon=1), np.zeros((6, 1)), [0, 0, 0, 0.5, 9, -0.2], sample_weight=[1, 1, 1, 1, 1, 2]
    )
    assert tube.kkt.points["role"].tolist()[3:] == ["inside the tube", "outside the tube", "on the tube"]
    sphere = solve(Sphere(C=0.4), [[-9], [-1], [0], [1], [9]], None)
    assert sphere.kkt.points["role"].tolist()[:3] == ["outside the sphere", "on the sphere", "inside the sphere"]


def test_the_checker_does_not_import_cvxpy():
    code = "import sys, svmqp.optimality.checker; sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_zero_multipliers_are_not_at_both_ends_of_a_small_box():
    X, y = LINE4
    assert not verify(SoftMargin(), X / 1000, y, alpha=np.zeros(4), b=1e6).ok
    assert not verify(SoftMargin(C=1e-6), X, y, alpha=np.zeros(4)).ok
    assert not verify(EpsilonSVR(), X / 100, 100 * y, beta=np.zeros(4), b=-1e6).ok
