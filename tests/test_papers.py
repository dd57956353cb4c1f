"""Where the two papers are wrong or clash, as listed in docs/mathematics.md."""

import cvxpy as cp
import numpy as np
import pytest
from known import blobs
from numpy.testing import assert_allclose

from svmqp import IndefiniteKernelError, Sigmoid, SoftMargin, solve

PAIR = [[1], [-1]], [1, -1]


def test_williams_C_is_twice_ours():
    X, y = blobs()
    w, b, xi = cp.Variable(2), cp.Variable(), cp.Variable(40, nonneg=True)
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(xi)), [margin]).solve(solver=cp.CLARABEL)
    s = solve(SoftMargin(C=0.5), X, y)
    assert_allclose(w.value, s.w, atol=1e-6)
    assert_allclose(margin.dual_value, 2 * s.alpha, atol=1e-5)


def test_the_margin_term_of_the_lagrangian_needs_a_minus_sign():
    X, y = blobs()
    s = solve(SoftMargin(), X, y)
    assert_allclose(s.w - (s.alpha * y) @ X, 0, atol=1e-12)
    assert np.linalg.norm(s.w + (s.alpha * y) @ X) > 1


def test_k2_is_not_least_squares():
    X, y = np.array([[-1.0], [1], [10]]), np.array([-1, 1, 1])
    assert_allclose(solve(SoftMargin(k=2), X, y).w, 4 / 5)
    A = np.column_stack([X, np.ones(3)])
    assert_allclose(np.linalg.solve(2 * A.T @ A + np.diag([1, 0]), 2 * A.T @ y)[0], 52 / 415)


def test_all_multipliers_at_C_need_not_loosen_the_bias():
    tight, loose = solve(SoftMargin(C=0.5), *PAIR), solve(SoftMargin(C=0.25), *PAIR)
    assert (tight.alpha.tolist(), loose.alpha.tolist()) == ([0.5, 0.5], [0.25, 0.25])
    assert_allclose([tight.b_interval, loose.b_interval], [[0, 0], [-0.5, 0.5]], atol=1e-12)


def test_slacks_are_not_errors():
    s = solve(SoftMargin(C=0.25), *PAIR)
    assert np.count_nonzero(s.slack) == 2
    assert s.predict(PAIR[0]).tolist() == PAIR[1]


def test_the_bias_formula_fails_for_k2():
    X, y = blobs()
    s = solve(SoftMargin(C=3, k=2), X, y)
    assert np.ptp((y - X @ s.w)[s.support]) > 0.5
    assert_allclose(s.slack, s.alpha / 6, atol=1e-12)


def test_tanh_is_not_a_kernel():
    with pytest.raises(IndefiniteKernelError):
        solve(SoftMargin(kernel=Sigmoid(gamma=1, coef0=-1)), *blobs())
