"""LIBSVM's model files, against LIBSVM itself, and LIBSVM as a backend."""

import numpy as np
import pytest
from known import LINE4, blobs, data_for, named
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from terminal import run, run_json, write_csv

import svmqp
from svmqp import RBF, EpsilonSVR, InputError, NuSVC, NuSVR, OneClass, Polynomial, SoftMargin, Sphere, load, save, solve


@pytest.fixture
def libsvm():
    return pytest.importorskip("libsvm.svmutil", reason="install the extra `peers`")


@pytest.mark.parametrize(
    ("theirs", "ours", "wrong"),
    [
        ("-s 0 -c 3 -t 2", "-C 3", "-C 1"),
        ("-s 0 -c 0.5 -t 0", "-C 0.5", "-C 1"),
        ("-s 1 -n 0.5 -t 1 -r 1", "--nu 0.5", "--nu 0.6"),
        ("-s 2 -n 0.3", "", "--nu 0.5"),
        ("-s 3 -c 2 -p 0.2", "-C 2 --epsilon 0.2", "-C 2"),
        ("-s 4 -c 2 -n 0.4", "-C 2 --nu 0.4", "-C 2"),
    ],
)
def test_all_five_types_are_verified_and_predict_the_same(libsvm, theirs, ours, wrong, tmp_path):
    X, y = load_iris(return_X_y=True)
    X, y = np.tile(X[::-2, :2] / 3, (2, 1)), np.r_[y[::-2], np.roll(y[::-2], 9)]  # copies, some with other targets
    y = y + np.linspace(0, 0.3, len(y)) if theirs[3] in "34" else y
    y = np.minimum(y, 1) if theirs[3] == "1" else y  # LIBSVM's Python predictor overruns a buffer on a 3-class ν-SVC
    data, file = write_csv(tmp_path / "data.csv", X, y), str(tmp_path / "m.model")
    fitted = libsvm.svm_train(y.tolist(), X.tolist(), f"-q {theirs}")
    libsvm.svm_save_model(file, fitted)
    target = ["--target", "3"] * (theirs[3] == "2")
    assert run_json("verify", data, "--answer", file, *ours.split(), *target)["ok"]
    assert not run_json("verify", data, "--answer", file, *wrong.split(), *target, code=1)["ok"]
    assert_allclose(
        load(file).predict(X + 0.01), libsvm.svm_predict([], (X + 0.01).tolist(), fitted, "-q")[0], atol=1e-5
    )


@pytest.mark.parametrize(
    "svm",
    [SoftMargin(), SoftMargin(k=2, bias="penalized", kernel=Polynomial()), EpsilonSVR(kernel=RBF()), EpsilonSVR(),
     Sphere(nu=0.3, kernel=RBF()), OneClass(kernel=RBF())],
    ids=named,
)  # fmt: skip
@pytest.mark.parametrize("shift", [0, 10])
def test_libsvm_predicts_the_same_with_our_models(libsvm, svm, shift, tmp_path):
    X, y = data_for(svm)
    s = solve(svm, X + shift, y)
    save(s, tmp_path / "m", format="libsvm")
    points = np.r_[X, X / 2] + shift
    predicted, _, values = libsvm.svm_predict([], points, libsvm.svm_load_model(str(tmp_path / "m")), "-q")
    assert_allclose(predicted, s.predict(points), atol=1e-8)
    factor = svm.nu * len(X) / (2 if svm.radial else 1) if svm.task == "novelty" else 1  # LIBSVM's own units
    assert_allclose(np.ravel(values), factor * s.decision_function(points), atol=1e-6)
    assert svmqp.verify(svm, X + shift, y, answer=load(tmp_path / "m")).ok


@pytest.mark.parametrize("svm", [SoftMargin(), SoftMargin(kernel=RBF())], ids=named)
def test_one_against_one_is_written_and_read_back(libsvm, svm, tmp_path):
    X, y = load_iris(return_X_y=True)
    s = svmqp.solve_multiclass(svm, X, y, "ovo")
    save(s, tmp_path / "m", format="libsvm")
    points = np.random.default_rng(0).uniform(0, 8, (200, 4))
    assert_array_equal(
        libsvm.svm_predict([], points, libsvm.svm_load_model(str(tmp_path / "m")), "-q")[0], s.predict(points)
    )
    assert svmqp.verify(svm, X, y, answer=load(tmp_path / "m"), tol=1e-6).ok


def test_positive_means_the_first_label_listed(tmp_path):
    head = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\n"
    (tmp_path / "a").write_text(head + "rho 2\nlabel 1 0\nnr_sv 1 1\nSV\n0.5 1:3\n-0.5 1:1\n")
    (tmp_path / "b").write_text(head + "rho -2\nlabel 0 1\nnr_sv 1 1\nSV\n0.5 1:1\n-0.5 1:3\n")
    for name, sign in (("a", 1), ("b", -1)):
        model = load(tmp_path / name)
        assert (model.decision_function([[4]]).tolist(), model.predict([[4]]).tolist()) == ([2 * sign], [1])
        assert svmqp.verify(SoftMargin(), LINE4[0], [0, 0, 1, 1], answer=model).ok
    with pytest.raises(InputError, match="not a row of the data"):
        svmqp.verify(SoftMargin(), LINE4[0] + 0.5, [0, 0, 1, 1], answer=model)
    (tmp_path / "a").write_text((tmp_path / "a").read_text()[:-10])
    with pytest.raises(InputError, match="truncated"):
        load(tmp_path / "a")


def test_what_libsvm_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="whole numbers"):
        save(solve(SoftMargin(), LINE4[0], list("aabb")), tmp_path / "m", format="libsvm")


@pytest.mark.parametrize(("data", "model"), [("svmguide1", "svmguide1.model"), ("pendigits", "pendigits.model.gz")])
def test_published_models(public_data, data, model):
    assert run_json("verify", public_data / data, "--answer", public_data / model, "-C", "1")["ok"]
    predicted = run("predict", public_data / model, public_data / f"{data}.t").stdout.split()
    assert_array_equal(np.array(predicted, float), np.loadtxt(public_data / f"{data}.predict"))


def test_a_saved_solution_is_verified_in_its_own_terms(tmp_path):
    data, file = write_csv(tmp_path / "iris.csv", *load_iris(return_X_y=True)), tmp_path / "s.json"
    run("solve", data, "--scale", "range", "--positive", "1", "--kernel", "rbf", "-C", "3", "--save", file)
    assert run_json("verify", data, "--answer", file, "--tol", "1e-8")["ok"]
    assert run_json("verify", data, "--answer", file, "-C", "6", code=1)["findings"][0]["code"] == "other-C"


@pytest.mark.parametrize(
    "svm",
    [SoftMargin(), EpsilonSVR(kernel=RBF()), Sphere(nu=0.3, kernel=RBF()), OneClass(kernel=RBF()), NuSVR()],
    ids=named,
)
def test_libsvm_as_a_backend(svm):
    X, y = data_for(svm)
    weight = np.resize([1, 0, 2], 40)
    c = svmqp.compare(svm, X, y, ["libsvm", "clarabel"], sample_weight=weight)
    assert c.agree
    assert c.table[["solver", "side", "verdict"]].values.tolist()[0] == ["libsvm", "dual", "optimal"]
    assert abs(c.table["gap_before"][0]) < 1e-4


@pytest.mark.parametrize(("svm", "side"), [(SoftMargin(), "primal"), (SoftMargin(k=2), "dual"), (NuSVC(), "primal")])
def test_libsvm_declares_what_it_takes(svm, side):
    with pytest.raises(InputError, match=r"These can: .*clarabel"):
        solve(svm, *blobs(), side=side, solver="libsvm")


@pytest.mark.parametrize("svm", [Sphere(C=0.1, kernel=RBF(gamma=1)), OneClass(nu=0.3, kernel=RBF(gamma=1))], ids=named)
def test_a_weighted_novelty_model_is_written_in_libsvms_units(svm, tmp_path):
    X, weight = blobs()[0], np.resize([1, 3], len(blobs()[0]))
    save(solve(svm, X, sample_weight=weight), tmp_path / "model", format="libsvm")
    assert svmqp.verify(svm, X, sample_weight=weight, answer=load(tmp_path / "model")).ok
