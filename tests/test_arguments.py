from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from known import LINE4

import svmqp
from svmqp import RBF, EpsilonSVR, InputError, Polynomial, Precomputed, SoftMargin, Sphere, solve, verify

X, y = LINE4
FRAME = pd.DataFrame({"a": [0, 1, 3, 4], "b": [1, 0, 0, 1]})
GRAM = SoftMargin(kernel=Precomputed())

BAD = {
    "NaN at row 2, column 0": lambda: solve(SoftMargin(), [[0], [1], [np.nan], [4]], y),
    "infinity at row 1, column 'b'": lambda: solve(SoftMargin(), FRAME.assign(b=[0, np.inf, 0, 0]), y),
    "NaN at row 3, column 1": lambda: solve(SoftMargin(), sp.csr_array(([np.nan], ([3], [1])), shape=(4, 2)), y),
    "'x' at row 1, column 'b'": lambda: solve(SoftMargin(), FRAME.assign(b=[0, "x", 0, 0]), y),
    "differ in length": lambda: solve(SoftMargin(), [[0], [1, 2], [3], [4]], y),
    "complex": lambda: solve(SoftMargin(), X + 1j, y),
    "no label at row 1": lambda: solve(SoftMargin(), X, ["a", None, "b", "b"]),
    "y has NaN at row 0": lambda: solve(EpsilonSVR(), X, [np.nan, 0, 1, 1]),
    "mix text and numbers": lambda: solve(SoftMargin(), X, ["a", "a", 1, 1]),
    "only one class": lambda: solve(SoftMargin(), X, [1, 1, 1, 1]),
    "one class with a positive weight": lambda: solve(SoftMargin(), X, y, sample_weight=[1, 1, 0, 0]),
    "3 classes": lambda: solve(SoftMargin(), X, [1, 2, 3, 3]),
    "4 rows but y has length 3": lambda: solve(SoftMargin(), X, y[:3]),
    "no rows": lambda: solve(SoftMargin(), np.empty((0, 2)), []),
    "y is missing": lambda: solve(SoftMargin(), X),
    "takes no labels": lambda: solve(Sphere(nu=0.5), X, y),
    "C must be a finite number above 0": lambda: SoftMargin(C=0),
    "k must be 1 or 2": lambda: SoftMargin(k=3),
    "epsilon must be": lambda: EpsilonSVR(epsilon=-1),
    "at most 1": lambda: Sphere(nu=1.5),
    "either nu": lambda: Sphere(nu=0.5, C=1),
    "bias must be": lambda: SoftMargin(bias="yes"),
    "degree must be": lambda: Polynomial(degree=1.5),
    "kernel must be": lambda: SoftMargin(kernel="rbf"),
    "negative .* at row 2": lambda: solve(SoftMargin(), X, y, sample_weight=[1, 1, -1, 1]),
    "label 'cat'": lambda: solve(SoftMargin(class_weight={"cat": 2}), X, y),
    "Both gamma and sigma": lambda: RBF(gamma=1, sigma=1),
    "not square": lambda: solve(GRAM, np.ones((4, 3)), y),
    "not symmetric: row 0, column 1": lambda: solve(GRAM, np.eye(4) + np.diag([0.5, 0, 0], 1), y),
    "returned shape": lambda: solve(SoftMargin(kernel=lambda a, b: 1.0), X, y),
    "NaN or infinity": lambda: solve(SoftMargin(kernel=Polynomial(degree=9)), X * 1e99, y),
    "2 columns, but the training data had 1": lambda: solve(SoftMargin(), X, y).predict(FRAME),
    "Column 0 of X is 'b'": lambda: solve(SoftMargin(), FRAME, y).predict(FRAME[["b", "a"]]),
    "Give diagonal=": lambda: solve(Sphere(C=1, kernel=Precomputed()), np.eye(4)).predict(np.eye(4)),
    "limit is 25,000,000": lambda: solve(SoftMargin(), np.arange(10**5), np.arange(10**5) % 2, method="whole"),
    "needs about": lambda: SoftMargin(kernel=RBF()).primal(np.arange(10**5), np.arange(10**5) % 2),
    "alpha has length 3": lambda: verify(SoftMargin(), X, y, alpha=[0, 1, 1]),
    "alpha has NaN": lambda: verify(SoftMargin(), X, y, alpha=[0, np.nan, 1, 0]),
    "no answer to verify": lambda: verify(SoftMargin(), X, y),
}


@pytest.mark.parametrize("words", BAD)
def test_bad_arguments_name_their_cause(words):
    with pytest.raises(InputError, match=words):
        BAD[words]()


@pytest.mark.parametrize("entry", ["solve", "compare", "path", "tune", "solve_multiclass", "check_dual", "verify"])
def test_fractions_are_numbers_everywhere(entry):
    third = Fraction(1, 3)
    svm = svmqp.SoftMargin(C=third, class_weight={1: third}, kernel=svmqp.Polynomial(degree=2, gamma=third))
    X, y = [[0], [1], [3], [4]], [-1, -1, 1, 1]
    proved = svmqp.exact(svm, X, y)
    objectives = {
        "solve": lambda: svmqp.solve(svm, X, y, start=proved).objective,
        "compare": lambda: svmqp.compare(svm, X, y, ["clarabel"]).best.objective,
        "path": lambda: svmqp.path(svm, X, y).at(third).objective,
        "tune": lambda: svmqp.tune(svm, X, y, {"C": [third]}, folds=2).solution.objective,
        "solve_multiclass": lambda: svmqp.solve_multiclass(svm, X, y, "ovo").kkt.dual_objective,
        "check_dual": lambda: svmqp.check_dual(svm).ok and svm.dual(X, y).solve(),
        "verify": lambda: svmqp.verify(svm, X, y, answer=proved).dual_objective,
    }
    assert objectives[entry]() == pytest.approx(float(proved.objective), rel=1e-4)


def test_a_result_cannot_be_changed_through_its_parts():
    weights = {1: 2}
    s = svmqp.solve(svmqp.SoftMargin(class_weight=weights), [0, 1, 3, 4], [0, 0, 1, 1])
    weights[1] = -5
    assert s.formulation.class_weight == {1: 2}
    for part in (s.model.w, svmqp.solve_multiclass(svmqp.SoftMargin(), [0, 2, 4], [0, 1, 2]).rows[0]):
        with pytest.raises(ValueError, match="read-only"):
            part[0] = 1
