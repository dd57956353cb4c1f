"""Refereeing fitted scikit-learn models."""

import numpy as np
import pytest
import scipy.sparse as sp
from known import LINE4, blobs, codes
from sklearn import datasets
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from svmqp import InputError, verify

LONG = {"max_iter": 10**6, "random_state": 0}
MODELS = [
    SVC(),
    SVC(C=0.001),
    SVC(C=100, tol=1e-9, gamma="auto"),
    SVC(kernel="linear", C=0.1, class_weight="balanced"),
    SVC(kernel="poly", degree=2, coef0=1, class_weight={0: 3}),
    NuSVC(nu=0.3),
    NuSVC(nu=0.2, kernel="linear", class_weight={0: 3}),
    OneClassSVM(nu=0.2),
    OneClassSVM(nu=0.4, kernel="poly", coef0=1),
    SVR(C=3),
    SVR(kernel="linear", epsilon=0),
    NuSVR(),
    NuSVR(nu=1, C=10),
    LinearSVC(**LONG),
    LinearSVC(dual=True, C=0.1, class_weight={0: 3, 1: 2}, **LONG),
    LinearSVC(loss="hinge", intercept_scaling=5, class_weight="balanced", **LONG),
    LinearSVC(fit_intercept=False, C=10, **LONG),
    LinearSVR(epsilon=0.1, **LONG),
    LinearSVR(loss="squared_epsilon_insensitive", **LONG),
    LinearSVR(loss="squared_epsilon_insensitive", dual=True, **LONG),
]


def data_for(model, classes):
    if "SVR" in type(model).__name__:
        X, y = datasets.load_diabetes(return_X_y=True)
        return scale(X)[: 50 * classes], scale(y)[: 50 * classes]
    X, y = (datasets.load_breast_cancer if classes == 2 else datasets.load_iris)(return_X_y=True)
    return scale(X)[:150, :6], y[:150]


@pytest.mark.parametrize("variant", ["plain", "weighted", "sparse"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model).replace("\n", ""))
def test_a_converged_fit_passes_and_a_spoiled_one_does_not(model, classes, variant):
    X, y = data_for(model, classes)
    weight = np.resize([1, 0, 2, 0.5, 1], len(y)) if variant == "weighted" else None
    X = sp.csr_matrix(X) if variant == "sparse" else X
    fitted = clone(model).fit(X, y, sample_weight=weight)
    report = verify(fitted, X, y, sample_weight=weight)
    assert report.ok, report
    fitted.intercept_ = fitted.intercept_ + 2.5
    if not getattr(fitted, "fit_intercept", True):
        fitted.coef_ *= 1.2
    assert not verify(fitted, X, y, sample_weight=weight).ok


def test_pipelines_and_precomputed_and_callable_kernels():
    X, y = datasets.load_wine(return_X_y=True)
    names, K = np.array(["c", "a", "b"])[y], scale(X) @ scale(X).T
    assert verify(make_pipeline(StandardScaler(), SVC()).fit(X, names), X, names).ok
    assert verify(SVC(kernel="precomputed").fit(K, y), K, y).ok
    assert verify(SVC(kernel=lambda A, B: A @ B.T).fit(scale(X), y), scale(X), y).ok


def test_the_silent_failure_on_shifted_data_is_caught():
    X, y = LINE4
    assert verify(SVC(kernel="linear", C=10).fit(X, y), X, y).ok
    report = verify(SVC(kernel="linear", C=10).fit(X + 1e5, y), X + 1e5, y)
    assert not report.ok
    assert "badly-scaled" in codes(report)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model", [SVC(max_iter=5), SVC(kernel="sigmoid"), LinearSVC(max_iter=2), LinearSVR(max_iter=2)]
)
def test_unconverged_and_nonconvex_fits_do_not_pass(model):
    X, y = blobs(n=100)
    assert not verify(model.fit(X, y), X, y).ok


def test_a_tighter_tolerance_can_be_asked_for():
    X, y = blobs(n=100)
    assert not verify(SVC().fit(X, y), X, y, tol=1e-8).ok


def test_what_cannot_be_judged_is_an_error():
    X, y = blobs()
    for model, points, words in [
        (SVC(), X, "not fitted"),
        (StandardScaler(), X, "StandardScaler"),
        (SVC().fit(X, y), X[:, :1], "shape"),
        (SVC().fit(X, y), X + 1, "not rows of X"),
        (LinearSVC(penalty="l1").fit(X, y), X, "penalty"),
    ]:
        with pytest.raises(InputError, match=words):
            verify(model, points, y)


def test_a_pipeline_whose_transform_rounds_differently_from_its_fit():
    X, y = datasets.make_classification(40, 30, random_state=0)
    assert verify(make_pipeline(KernelPCA(2), SVC()).fit(X, y), X, y).ok


def test_a_tolerance_that_is_large_beside_the_targets_is_no_excuse():
    X, y = datasets.load_diabetes(return_X_y=True)
    report = verify(SVR(C=100, epsilon=0).fit(X[:100], y[:100] / 1e4), X[:100], y[:100] / 1e4)
    assert report.gap > 0.5
    assert not report.ok
