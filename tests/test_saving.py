import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from known import blobs, data_for, named, papers
from numpy.testing import assert_allclose, assert_array_equal
from terminal import run, run_json, write_csv

from svmqp import RBF, Clipped, InputError, Polynomial, Sigmoid, SoftMargin, load, save, solve


@pytest.mark.parametrize("table", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    "svm",
    [
        *papers(),
        *papers(kernel=RBF(), bias="penalized"),
        SoftMargin(kernel=Polynomial(), class_weight={1: 2}),
        SoftMargin(kernel=Clipped(kernel=Sigmoid())),
    ],
    ids=named,
)
def test_a_loaded_solution_is_the_same_bit_for_bit(svm, table, tmp_path):
    X, y = data_for(svm)
    s = solve(svm, table(X), y)
    save(s, tmp_path / "s.json")
    for copy in (load(tmp_path / "s.json"), pickle.loads(pickle.dumps(s))):
        assert_array_equal(copy.decision_function(X + 0.1), s.decision_function(X + 0.1))
        assert_array_equal(copy.predict(table(X)), s.predict(table(X)))
        assert copy.kkt.points.equals(s.kkt.points)
        assert (copy.formulation, repr(copy)) == (svm, repr(s))


def test_format_version_1_still_opens():
    s = load(Path(__file__).parent / "cases" / "version-1.json")  # x = 0, 1, 3, 4 under --scale range, C = 10
    assert_allclose(s.decision_function([[0], [5]]), [-2, 3])
    assert s.predict([[0], [5]]).tolist() == ["no", "yes"]
    assert_allclose(s.alpha, [0, 2, 2, 0])
    assert (s.status, s.formulation, len(s.kkt.points)) == ("optimal", SoftMargin(C=10), 4)


def test_damaged_and_newer_files_are_refused(tmp_path):
    file = tmp_path / "s.json"
    save(solve(SoftMargin(), *blobs()), file)
    text = file.read_text()
    for content, words in [
        (text[: len(text) // 2], "truncated"),
        (json.dumps(json.loads(text) | {"version": 99}), "version 99.*Upgrade"),
        (text.replace('"SoftMargin"', '"os.system"'), "damaged"),
        (text.replace('"width": 2', '"width": 3'), "damaged"),
        ("[1]", "not a solution"),
    ]:
        file.write_text(content)
        with pytest.raises(InputError, match=words):
            load(file)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    file = tmp_path / "s.json"
    file.write_text("old")
    with pytest.raises(InputError, match="holds no code"):
        save(solve(SoftMargin(kernel=lambda A, B: A @ B.T), *blobs()), file)
    with pytest.raises(InputError, match="Cannot write"):
        save(solve(SoftMargin(), *blobs()), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_predict_reads_new_files_in_the_training_files_terms(tmp_path):
    X, y = blobs(apart=8)
    X, names = X * [1000, 1], np.where(y > 0, "ham", "spam")
    run("solve", write_csv(tmp_path / "a.csv", X, names, ["u", "v", "kind"]), "--scale", "range", "--positive", "ham",
        "--save", tmp_path / "m.json")  # fmt: skip
    swapped = write_csv(tmp_path / "b.csv", X[:, ::-1], header=["v", "u"])
    assert run("predict", tmp_path / "m.json", swapped).stdout.split() == names.tolist()
    assert run_json("predict", tmp_path / "m.json", tmp_path / "a.csv")["accuracy"] == 1


@pytest.mark.parametrize("flags", [[], ["--kernel", "rbf", "--gamma", "1"], ["--scale", "range"]])
def test_a_wider_libsvm_file_has_zeros_in_training(flags, tmp_path):
    for name, text in {"narrow": "0 1:0\n1 1:2\n", "wide": "0 1:0 2:0\n1 1:2\n", "new": "0 1:1.5 2:1\n"}.items():
        (tmp_path / name).write_text(text)
    predictions = []
    for name in ("narrow", "wide"):
        run("solve", tmp_path / name, "--model", "svr", "--save", tmp_path / "m.json", *flags)
        predictions += run_json("predict", tmp_path / "m.json", tmp_path / "new")["predictions"]
    assert_allclose(predictions[0], predictions[1])
