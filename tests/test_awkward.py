"""Ordinary problems on which backends claim "optimal" and are wrong."""

import signal
import subprocess
import sys
import time
import warnings

import cvxpy as cp
import numpy as np
import pytest
from known import CVXPY_BACKENDS, LINE4, SANDWICH, blobs, cases, codes, formulation, named
from numpy.testing import assert_allclose

import svmqp
from svmqp import RBF, Clipped, HardMargin, Polynomial, Precomputed, Sigmoid, SoftMargin, Sphere, solve, verify

ERRORS = {
    "not separable": svmqp.NotSeparableError,
    "bad parameter": svmqp.InputError,
    "indefinite kernel": svmqp.IndefiniteKernelError,
}
AWKWARD = cases("awkward")


def distance(s, case):
    """From the 320-bit reference, relative to its size."""
    error = s.decision_function(case["X"]) - case["decision"]
    shift = np.clip((error.max() + error.min()) / 2, -case["shift"], case["shift"])
    in_f = abs(error - shift).max() / (np.ptp(case["decision"]) or 1)
    return max(in_f, abs(s.objective - case["objective"]) / (case["objective"] or 1))


@pytest.mark.parametrize("case", AWKWARD, ids=named)
def test_default_settings_get_every_case(case):
    if case["expect"] in ERRORS:
        with pytest.raises(ERRORS[case["expect"]]):
            solve(formulation(case), case["X"], case["y"])
    else:
        assert distance(solve(formulation(case), case["X"], case["y"]), case) < 1e-7


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("solver", CVXPY_BACKENDS)
def test_no_backend_gets_a_wrong_answer_certified(solver, side, raw):
    certified = 0
    options = {"scs": {"max_iters": 2000}, "highs": {"qp_iteration_limit": 2000}}.get(solver) if raw else None
    for case in (case for case in AWKWARD if case["expect"] == "optimal"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                s = solve(formulation(case), case["X"], case["y"], side, solver, raw=raw, options=options)
            except svmqp.BackendError:
                continue
        assert bool(caught) == (s.status != "optimal"), case["name"]
        if s.status == "optimal":
            certified += 1
            assert distance(s, case) < 1e-4, case["name"]
    assert certified >= (1 if raw else 65)


@pytest.mark.parametrize("solver", ["auto", *CVXPY_BACKENDS])
@pytest.mark.parametrize("side", ["primal", "dual"])
def test_the_witness_is_in_both_hulls(side, solver):
    X, y = blobs(apart=0.5)
    with pytest.raises(svmqp.NotSeparableError, match="soft margin") as caught:
        solve(HardMargin(), X + 1e4, y, side, solver)
    weights = caught.value.weights
    assert weights.min() >= 0
    assert_allclose([weights.sum(), weights @ y, *(weights * y) @ X], [1, 0, 0, 0], atol=1e-10)


def test_without_a_bias_the_witness_need_not_balance():
    with pytest.raises(svmqp.NotSeparableError) as caught:
        solve(HardMargin(bias="none"), [[1], [3]], [-1, 1])
    assert_allclose(caught.value.weights, [0.75, 0.25])


@pytest.mark.filterwarnings("ignore::svmqp.errors.NotCertifiedWarning")
def test_distinct_points_are_always_separable_by_rbf():
    s = solve(HardMargin(kernel=RBF(gamma=1e-3)), *blobs(d=1, apart=0), solver="osqp")
    assert s.status == "inaccurate"


def test_a_false_claim_of_infeasibility_is_not_passed_on(monkeypatch):
    monkeypatch.setattr(cp.Problem, "solve", lambda *_, **__: 1 / 0)
    with pytest.raises(svmqp.BackendError):
        solve(HardMargin(), *LINE4, solver="osqp")


def test_indefinite_kernels_name_their_eigenvalue_and_can_be_clipped():
    X, y = blobs()
    K = np.tanh(X @ X.T - 1)
    values, vectors = np.linalg.eigh(K)
    clipped = solve(SoftMargin(kernel=Precomputed()), vectors * np.maximum(values, 0) @ vectors.T, y)
    for kernel, points in ((Sigmoid(coef0=-1), X), (lambda A, B: np.tanh(A @ B.T - 1), X), (Precomputed(), K)):
        with pytest.raises(svmqp.IndefiniteKernelError, match=f"{values[0]:.6g}"):
            solve(SoftMargin(kernel=kernel), points, y)
        s = solve(SoftMargin(kernel=Clipped(kernel=kernel)), points, y, side="primal")
        assert_allclose(s.decision_function(points), clipped.kkt.points["f"], atol=1e-8)


def test_a_stationary_point_of_an_indefinite_problem_is_not_ok():
    report = verify(SoftMargin(C=10, kernel=Precomputed()), [[1, 3], [3, 1]], [1, -1], alpha=[10, 10])
    assert (report.violation, report.ok) == (0, False)
    assert "convexity" in codes(report)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_level_eigenvalues_are_no_error(dtype):
    X, y = blobs()
    K = (X @ X.T).astype(dtype)
    assert np.linalg.eigvalsh(K.astype(float))[0] < 0
    assert_allclose(solve(SoftMargin(kernel=Precomputed()), K, y).objective, solve(SoftMargin(), X, y).objective, 1e-5)


@pytest.mark.filterwarnings("ignore::svmqp.errors.NotCertifiedWarning")
def test_where_rounding_swamps_the_margin_nothing_is_certified():
    X, y = blobs()
    s = solve(SoftMargin(kernel=Polynomial(degree=1)), X + 1e7, y)
    assert s.status == "inaccurate"
    assert {"rounding", "badly-scaled"} <= set(codes(s.kkt))


def test_eight_points_on_a_line():
    s = solve(SoftMargin(), np.arange(8), [-1] * 4 + [1] * 4)
    assert_allclose([s.objective, *s.w, *s.b_interval, s.b], [1.5, 1, -4, -3, -3.5])
    assert "bias-not-unique" in codes(s.kkt)


def test_line4_shifted_stretched_and_with_a_column_of_labels():
    X, y = LINE4
    shifted = solve(SoftMargin(C=10), X + 1e5, y)
    assert_allclose([*shifted.w, shifted.b], [1, -100002], rtol=1e-12)
    assert "badly-scaled" in codes(shifted.kkt)
    assert_allclose(solve(SoftMargin(), X * 1e4, y).w, 1e-4)
    assert_allclose(solve(SoftMargin(C=10), X, y[:, None]).objective, 0.5)
    assert_allclose(SoftMargin(C=10).primal(X, y[:, None]).solve(solver=cp.CLARABEL), 0.5, rtol=1e-6)


def test_b_is_not_an_average_over_all_support_vectors():
    s = solve(SoftMargin(), [0, 1, 2, 4, 5, 6, -1], [-1, -1, -1, 1, 1, 1, 1])
    assert_allclose([*s.w, s.b, s.objective], [0.4, -1, 4.08])


def test_sandwich():
    s = solve(SoftMargin(C=1e7), *SANDWICH)
    assert_allclose([*s.w, s.b, s.objective, *s.alpha], [0, 1, 2e7, 5e6, 1e7, 5e6])
    assert "zero-w" in codes(s.kkt)
    with pytest.raises(svmqp.NotSeparableError) as caught:
        solve(HardMargin(), *SANDWICH)
    assert_allclose(caught.value.weights, [0.25, 0.5, 0.25])


def test_support_counts_rows_of_weight_zero():
    s = solve(SoftMargin(C=10), [9, 0, 1, 3, 4], [-1, -1, -1, 1, 1], sample_weight=[0, 1, 1, 1, 1])
    assert s.support.tolist() == [2, 3]


def test_the_radius_is_real():
    s = solve(Sphere(C=1), [1, 2, 3, 7], None)
    assert_allclose([*s.center, s.radius**2], [4, 9])


@pytest.mark.parametrize("solver", CVXPY_BACKENDS)
def test_backends_print_nothing(solver, capfd):
    solve(svmqp.EpsilonSVR(epsilon=50, p=2), *LINE4, side="primal", solver=solver)
    assert capfd.readouterr().out == ""


ENDLESS = """
import numpy as np, signal, svmqp
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(300, 2))
svmqp.solve(svmqp.SoftMargin(), X[:9], X[:9, 0] > 0, solver="{solver}")
print("ready", flush=True)
try:
    svmqp.solve(svmqp.SoftMargin(C=1e6), X, np.arange(300) % 2, solver="{solver}", raw=True, options={options})
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("solver", "options"),
    [("osqp", {"max_iter": 10**9, "eps_abs": 1e-99, "eps_rel": 0}), ("scs", {"max_iters": 10**9, "eps": 1e-99})],
)
def test_ctrl_c_is_not_taken_for_a_failure(solver, options):
    code = ENDLESS.format(solver=solver, options=options)
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            process.kill()


@pytest.mark.filterwarnings("ignore::svmqp.errors.NotCertifiedWarning")
def test_cancellation_in_rounding_is_no_witness():
    years = solve(HardMargin(kernel=Polynomial(degree=5)), np.arange(2000, 2006), [1, -1] * 3, solver="osqp")
    wide = solve(HardMargin(kernel=lambda A, B: RBF(gamma=0.01)(A, B)), *blobs(apart=0), solver="osqp")
    assert years.status == wide.status == "inaccurate"


@pytest.mark.filterwarnings("ignore::svmqp.errors.NotCertifiedWarning")
def test_a_function_that_hardly_varies_is_still_judged():
    X, y = blobs()
    svm = SoftMargin(bias="penalized")
    s = solve(svm, X * 1e-5, y, solver="osqp", raw=True)
    assert s.status != "optimal" or np.allclose(s.w, solve(svm, X * 1e-5, y).w, rtol=1e-4, atol=0)
    assert solve(SoftMargin(C=1e8, k=2, kernel=RBF(gamma=1e-16)), *LINE4).status == "inaccurate"


def test_huge_features_are_certified_when_the_free_points_hold_w():
    X, y = blobs(apart=0.5)
    assert_allclose(solve(SoftMargin(k=2), X * 1e5, y).w * 1e5, solve(SoftMargin(C=1e6, k=2), X, y).w, rtol=1e-5)


def test_whole_numbers_are_not_rounding():
    with pytest.raises(svmqp.IndefiniteKernelError):
        solve(SoftMargin(kernel=Precomputed()), 1e7 + np.array([[0, 1], [1, 0]]), [1, -1])
    with pytest.raises(svmqp.InputError, match="not symmetric"):
        solve(SoftMargin(kernel=Precomputed()), [[1e12, 0, 0], [0, 1, 0], [0, 1, 1]], [1, 1, -1])


def test_zeros_are_exact_on_grids():
    rng = np.random.default_rng(0)
    for _ in range(100):
        alpha = solve(SoftMargin(), rng.integers(0, 8, (8, 2)) / 2, np.arange(8) % 2).alpha
        assert ((alpha == 0) | (alpha > 1e-9)).all()
