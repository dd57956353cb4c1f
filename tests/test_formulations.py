import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from known import CVXPY_BACKENDS, blobs, cases, data_for, floats, formulation, named, papers
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, OneClassSVM

import svmqp
from svmqp import RBF, EpsilonSVR, HardMargin, Linear, Polynomial, Precomputed, SoftMargin, Sphere, solve


def laplacian(A, B):
    return np.exp(-cdist(A, B, "cityblock") / 10)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("case", cases("textbook"), ids=named)
def test_textbook_answers(case, side):
    s = solve(formulation(case), floats(case["X"]), case["y"], side=side)
    assert s.status == "optimal"
    assert_allclose(s.objective, floats(case["objective"]), rtol=1e-9)
    assert_allclose(s.b_interval, floats(case["b_interval"]), atol=1e-9)
    corners = floats(case["alpha_vertices"])
    assert (corners.min(axis=0) - 1e-9 <= s.alpha).all()
    assert (s.alpha <= corners.max(axis=0) + 1e-9).all()
    if len(corners) == 1:
        assert_array_equal(s.support, np.flatnonzero(corners[0]))
    if "w" in case:
        assert_allclose(s.w, floats(case["w"]), atol=1e-9)


@pytest.mark.parametrize("solver", CVXPY_BACKENDS)
@pytest.mark.parametrize("svm", papers() + papers(kernel=RBF(gamma=0.5)), ids=named)
def test_every_backend_finds_the_same_support_vectors_on_both_sides(svm, solver):
    X, y = data_for(svm)
    plain = svm.dual(X, y).solve(solver=cp.CLARABEL)
    primal, dual = (solve(svm, X, y, side=side, solver=solver.upper()) for side in ("primal", "dual"))
    assert (primal.status, dual.status, dual.solver) == ("optimal", "optimal", solver)
    assert_allclose([primal.objective, dual.objective], plain, rtol=1e-6)
    assert_array_equal(primal.support, solve(svm, X, y).support)
    assert_array_equal(primal.support, dual.support)


KERNELS = [Linear(), Polynomial(degree=2, gamma=0.1), RBF(sigma=3), laplacian, Precomputed()]


@pytest.mark.parametrize(
    "svm",
    [svm for k in KERNELS for bias in ("free", "penalized", "none") for svm in papers(kernel=k, bias=bias)],
    ids=named,
)
def test_primal_and_dual_agree_on_real_data(svm):
    X, y = datasets.load_diabetes(return_X_y=True) if svm.task == "regression" else datasets.load_wine(return_X_y=True)
    X, y = scale(X)[:120], scale(y)[:120] if svm.task == "regression" else y[:120] == 0
    old, new, y = X[::2], X[1::2], None if svm.task == "novelty" else y[::2]
    extra = {}
    if isinstance(svm.kernel, Precomputed):
        old, new = laplacian(old, old), laplacian(new, old)
        extra = {"diagonal": np.ones(len(new))} if svm.task == "novelty" else {}
    primal, dual = (solve(svm, old, y, side=side) for side in ("primal", "dual"))
    assert primal.status == dual.status == "optimal"
    assert_allclose(primal.objective, dual.objective, rtol=1e-8)
    assert_allclose(primal.decision_function(new, **extra), dual.decision_function(new, **extra), atol=1e-6)
    assert_allclose(svm.primal(old, y).solve(solver=cp.CLARABEL), dual.objective, rtol=1e-5)


def test_classification_matches_scikit_learn_with_weights():
    X, y = blobs(1, 80)
    y, weight, by_class = np.where(y > 0, "yes", "no"), np.linspace(0.5, 2, 80), {"yes": 3}
    theirs = SVC(C=2, class_weight=by_class, tol=1e-7, gamma=0.4).fit(X, y, weight)
    ours = solve(SoftMargin(C=2, kernel=RBF(gamma=0.4), class_weight=by_class), X, y, sample_weight=weight)
    assert_allclose(ours.decision_function(X + 0.3), theirs.decision_function(X + 0.3), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.support, np.sort(theirs.support_))


def test_balanced_weights_and_default_gamma_match_scikit_learn():
    X, y = blobs(2)
    theirs = SVC(class_weight="balanced", tol=1e-7).fit(X, y)
    ours = solve(SoftMargin(kernel=RBF(), class_weight="balanced"), X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_regression_matches_scikit_learn():
    svm = EpsilonSVR(C=3, kernel=RBF(gamma=0.5))
    X, y = data_for(svm)
    s = solve(svm, X, y)
    assert_allclose(s.predict(X + 0.2), SVR(C=3, gamma=0.5, tol=1e-7).fit(X, y).predict(X + 0.2), atol=1e-4)
    assert_allclose(s.alpha - s.alpha_star, s.beta)
    assert_allclose(s.slack, np.maximum(abs(y - s.predict(X)) - 0.1, 0), atol=1e-12)


def test_rbf_sphere_is_the_one_class_svm():
    X, _ = blobs()
    theirs = OneClassSVM(nu=0.3, gamma=0.5, tol=1e-7).fit(X)
    s = solve(Sphere(nu=0.3, kernel=RBF(gamma=0.5)), X, None)
    assert_allclose(s.decision_function(X + 0.1), 2 * theirs.decision_function(X + 0.1) / (0.3 * 40), atol=1e-5)
    assert (s.predict(X)[s.alpha < 1 / (0.3 * 40)] == 1).all()  # points on the sphere count as inside


def test_nu_of_one_puts_the_centre_at_the_mean():
    X, _ = blobs(n=49)
    s = solve(Sphere(nu=1), X, None)
    assert_allclose(s.center, X.mean(axis=0))
    assert_allclose(s.radius**2, ((X - X.mean(axis=0)) ** 2).sum(axis=1).min() / 2)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("kernel", [Linear(), RBF(), Polynomial(degree=2)], ids=named)
@pytest.mark.parametrize("form", [sp.csr_matrix, sp.coo_array, pd.DataFrame, np.ndarray.tolist])
def test_every_kind_of_table(form, kernel, side):
    X, y = blobs()
    X[X < 0] = 0
    expected = solve(SoftMargin(kernel=kernel), X, y).decision_function(X)
    s = solve(SoftMargin(kernel=kernel), form(X), pd.Series(y), side=side)
    assert_allclose(s.decision_function(form(X)), expected, atol=1e-9)
    assert_allclose(s.decision_function(X), expected, atol=1e-9)


def test_inputs_are_left_alone_and_results_are_immutable():
    X, y = blobs()
    before = X.copy()
    s = solve(SoftMargin(kernel=RBF()), X, y)
    assert_array_equal(X, before)
    X[:] = 0
    assert_allclose(s.decision_function(before), s.kkt.points["f"], atol=1e-12)
    with pytest.raises(ValueError, match="read-only"):
        s.alpha[0] = 1


def test_heart_scale_figures(public_data):
    X, y = svmqp.read(public_data / "heart_scale")
    s = solve(SoftMargin(kernel=RBF(gamma=0.07)), X, y)
    assert_allclose(s.objective, 101.85506, atol=1e-4)
    assert_allclose(s.b, -0.4264, atol=1e-3)
    assert (len(s.support), (s.alpha == 1).sum(), (s.predict(X) == y).sum()) == (130, 107, 234)


def test_hard_margin_ignores_a_point_of_weight_zero():
    s = solve(HardMargin(), [[9], [0], [1], [3], [4]], [-1, -1, -1, 1, 1], sample_weight=[0, 1, 1, 1, 1])
    assert_allclose(s.alpha, [0, 0, 0.5, 0.5, 0])


@pytest.mark.parametrize("weight", [[1, 1, 1, 1, 1], [1, 1, 1, 1, 0]])
def test_a_clipped_kernel_treats_a_point_of_weight_0_as_a_new_one(weight):
    X, y = np.array([[-1, 0.5], [0, 1], [0, 0], [0.5, -0.5], [1, 2]]), np.array([1, -1, 1, 1, -1])
    svm, live = svmqp.SoftMargin(kernel=svmqp.Clipped(kernel=svmqp.Sigmoid())), np.flatnonzero(weight)
    assert_allclose(solve(svm, X, y, sample_weight=weight).f, solve(svm, X[live], y[live]).decision_function(X))
