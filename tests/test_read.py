"""Files as people save them give the same numbers, or an error that names the place."""

import bz2
import gzip
import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from svmqp.errors import InputError
from svmqp.files.dataset import Layout
from svmqp.files.read import read, read_table

X = [[0.5, -1.25], [2.0, 3.5], [-4.75, 6.5]]
Y = ["no", "yes", "no"]
BODY = "0.5,-1.25,no\n2.0,3.5,yes\n-4.75,6.5,no\n"
CSV = "a,b,kind\n" + BODY
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(kind=Y)


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


FORMS = {
    "plain": CSV,
    "byte-order mark": "\ufeff" + CSV,
    "mixed line ends": CSV.replace("\n", "\r\n", 1).replace("yes\n", "yes\r"),
    "tabs": CSV.replace(",", "\t"),
    "stray tab": CSV.replace(",", "\t").replace("3.5", "\t3.5"),
    "aligned": CSV.replace(",", "    "),
    "padded": CSV.replace(",", " ,\t"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CSV.replace(",", " ").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "title": "Survey, 2024\n\n" + CSV,
    "padded title": "Survey,,\n,,\n" + CSV,
    "units": "a,b,kind\n(cm),[kg],-\n" + BODY,
    "empty rows": CSV.replace("yes\n", "yes\n\n,,\n  \n"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "header in a comment": "# " + CSV,
    "minus sign": CSV.replace("-", "−"),
    "pandas index": FRAME.to_csv(),
    "printed frame": FRAME.to_string(),
    "R": '"a" "b" "kind"\n"1" 0.5 -1.25 "no"\n"2" 2 3.5 "yes"\n"3" -4.75 6.5 "no"\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data(save, form):
    data = read(save(FORMS[form]))
    assert (data.X.tolist(), data.y.tolist(), data.layout.columns) == (X, Y, ("a", "b"))


@pytest.mark.parametrize("top", ["", "Survey\n", "0,1,kind\n", ",,\n", "400,410,class\n"])
def test_without_names(save, top):
    points, labels = read(save(top + BODY))
    assert (points.tolist(), labels.tolist()) == (X, Y)


def test_a_point_is_not_taken_for_a_numbered_header(save):
    assert read(save("0,1,a\n1,0,b\n1,1,b\n")).X.tolist() == [[0, 1], [1, 0], [1, 1]]


def test_containers(save, tmp_path):
    FRAME.to_excel(tmp_path / "data.xlsx", startrow=2, startcol=1)
    packed = [save(gzip.compress(CSV.encode()), "d.csv.gz"), save(bz2.compress(CSV.encode()), "d.bz2")]
    for file in [*packed, tmp_path / "data.xlsx"]:
        assert [part.tolist() for part in read(file)] == [X, Y]
    assert read(save(CSV.encode("utf-16")), encoding="utf-16").X.tolist() == X


def test_a_quoted_cell_may_hold_a_line_break(save):
    data = read(save('a,note,y\n1,"two\nlines",1\n2,5" nail,-1\n'), drop="note")
    assert (data.X.tolist(), data.y.tolist()) == ([[1], [2]], [1, -1])


def test_labels_are_whole_numbers_where_they_can_be(save):
    y = read(save("1,+1\n2,1.0\n3,-1.000\n")).y
    assert (y.tolist(), y.dtype.kind) == ([1, 1, -1], "i")
    assert read(save("1,+\n2,-\n")).y.tolist() == ["+", "-"]


def test_target_drop_and_task(save):
    file = save("y,id,a\n1,p,0.5\n0,q,1.5\n")
    for target, drop in [("y", ["id"]), (1, [2]), ("1", "2"), ("Y", "id")]:
        assert [part.tolist() for part in read(file, target=target, drop=drop)] == [[[0.5], [1.5]], [1, 0]]
    data = read(file, drop="id", task="novelty")
    assert (data.X.tolist(), data.y) == ([[1, 0.5], [0, 1.5]], None)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        (CSV.replace("3.5", ""), {}, "line 3, column 'b'.*empty.*--drop 'b'"),
        (CSV.replace("3.5", "nan"), {}, "line 3, column 'b'.*finite"),
        (CSV.replace("3.5", "1e999"), {}, "line 3, column 'b'.*finite"),
        (CSV.replace("3.5", "3_5"), {}, "line 3, column 'b'"),
        (CSV.replace("3.5,", ""), {}, "line 3: expected 3"),
        (CSV.replace("3.5", "3,5"), {}, "line 3: expected 3"),
        (CSV.replace("yes", "No"), {}, "line 3.*case"),
        (CSV.replace("yes", "?"), {}, "line 3.*not a label"),
        (CSV.replace("yes", '"yes'), {}, "line 3.*quotation"),
        (BODY.replace("0.5", "oops"), {}, "line 1, column 1"),
        (BODY.replace("0.5,", ""), {}, "line 1: expected 3"),
        ("about 5,a\n1,a\n2,b\n", {}, "line 1, column 1"),
        ("n/a,a\n1,a\n2,b\n", {}, "line 1, column 1"),
        ("a,b,y\nfoo,bar,no\n" + BODY, {}, "line 2, column 'a'"),
        ("1,0\n2,1\n3,l\n", {}, "line 3.*only word"),
        ('"1,234",a\n5,b\n', {}, "thousands"),
        ("1.234;0,5;a\n5;1,5;b\n", {}, "one kind of decimal mark"),
        ("alpha\n0,5\n0,25\n", {}, "line 1"),
        (CSV, {"target": "c"}, "no column 'c'.*'kind'"),
        (CSV, {"drop": [0]}, "from 1 to 3"),
        (CSV, {"target": "a", "drop": [1]}, "both"),
        (CSV, {"task": "regression"}, "numeric target"),
        ("1,0.1\n2,0.25\n3,0.7\n", {"task": "classification"}, "--target.*--model svr"),
        ("1,1\n2,1\n", {"task": "classification"}, "one class"),
        ("1,café\n".encode("cp1252"), {}, "--encoding"),
        (CSV, {"encoding": "klingon"}, "--encoding"),
        ("1 1:2\n1 1:2 1:5\n", {}, "line 2.*twice"),
        ("1 1000000000000:1\n", {}, "line 1.*limit"),
        ("1 1:nan\n", {}, "line 1.*finite"),
        ("1 1:2 x\n", {}, "line 1.*index:value"),
        ("1 1:2\n1:3\n", {}, "line 2.*empty"),
        ("1 1:2\n", {"drop": [1]}, "LIBSVM"),
    ],
)
def test_bad_input_is_named(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read(save(content), **options)


def test_unreadable_files(save, tmp_path):
    cut = gzip.compress(CSV.encode())[:-9]
    for file in [tmp_path, tmp_path / "absent", save(cut, "a.gz"), save(CSV, "a.bz2"), save(CSV, "a.xlsx")]:
        with pytest.raises(InputError, match=file.name):
            read(file)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'012,,;\t \n\n\n"#:.-a', "# ", "1:1", "nan", "class"]), max_size=25))
def test_any_text_gives_data_or_an_input_error(tmp_path_factory, pieces):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_text("".join(pieces))
    try:
        points, y = read(file)
    except InputError:
        return
    assert points.shape[0] == len(y) > 0


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_as_scikit_learn_writes_it(tmp_path, zero_based):
    points = np.array([[1.5, 0, -2], [0, 0, 0], [0, 3, 0]])
    file = str(tmp_path / "data")
    dump_svmlight_file(points, [1, -1, 1], file, zero_based=zero_based, comment="three points", query_id=[7, 7, 8])
    data = read(file)
    assert (data.X.toarray().tolist(), data.y.tolist()) == (points.tolist(), [1, -1, 1])


def test_libsvm_test_file_keeps_base_and_width(save):
    train = read(save("1 0:5 2:7\n"))
    assert read(save("1 1:3 2:7\n"), like=train).X.toarray().tolist() == [[0, 3, 7]]
    assert read(save("1 1:3\n"), like=train).X.toarray().tolist() == [[0, 3, 0]]
    assert read(save("1 3:9\n"), like=train).X.toarray().tolist() == [[0, 0, 0, 9]]
    assert read(save("1:3 2:7\n"), like=train).y is None
    assert read(save("4,5,6,1\n"), like=train).X.tolist() == [[4, 5, 6]]
    with pytest.raises(InputError, match="numbered from 1"):
        read(save("1 0:3\n"), like=Layout(width=2))


@pytest.mark.parametrize(
    ("content", "y"),
    [
        ("b,KIND,a\n2,YES,1\n", ["yes"]),
        ("b,id,a\n2,r,1\n", None),
        ("kind,id,a,b\n,r,1,2\n", None),
        ("No,r,1,2\n", ["no"]),
        ("r,1,2\n", None),
        ("1,2\n", None),
    ],
)
def test_table_is_read_in_the_training_terms(save, content, y):
    options = {"target": "kind", "drop": ["id"]}
    layout = read(save("kind,id,a,b\nno,p,1,2\nyes,q,3,4\n"), **options).layout
    saved = Layout(**json.loads(json.dumps(asdict(layout))))
    assert saved == layout
    for data in (read(save(content), like=saved), read(save(content), like=saved, **options)):
        assert (data.X.tolist(), None if data.y is None else data.y.tolist()) == ([[1, 2]], y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,c,kind\n1,2,no\n", "lacks.*'b'"),
        ("a,b,c\n1,2,3\n", "--drop 'c'"),
        ("1,2,3,no\n", "4 columns.*2 features"),
        ("1,2,0\n3,4,1\n", "labels are 'no', 'yes'"),
    ],
)
def test_a_test_file_in_other_terms_is_refused(save, content, message):
    train = read(save(CSV), task="classification")
    with pytest.raises(InputError, match=message):
        read(save(content), like=train)


def test_layout_of_a_model_trained_on_arrays(save):
    for layout in (Layout(width=2), Layout(width=2, columns=("a", "b"), labels=("no", "yes"))):
        for content in (CSV, BODY):
            assert [part.tolist() for part in read(save(content), like=layout)] == [X, Y]
    assert read(save("1,TRUE\n2,false\n"), like=Layout(width=1, labels=(False, True))).y.tolist() == [True, False]


@pytest.mark.parametrize(
    ("content", "names", "values"),
    [("alpha\n0\n0.5\n", ("alpha",), [[0], [0.5]]), ("0\n1\n", None, [[0], [1]]), ("0 1 2\n", None, [[0, 1, 2]])],
)
def test_read_table(save, content, names, values):
    table = read_table(save(content))
    assert (table.names, table.numbers(range(table.width)).tolist()) == (names, values)


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("heart_scale", {}, (270, 13)),
        ("svmguide1", {}, (3089, 4)),
        ("pendigits.t", {}, (3498, 16)),
        ("svmguide3.csv", {"target": 1}, (1243, 21)),
        ("a1a", {}, (1605, 119)),
        ("a9a.t.bz2", {}, (16281, 123)),
        ("zip.test.gz", {"target": 1}, (2007, 256)),
        ("features.train", {"target": 1}, (7291, 2)),
        ("magic04.data.gz", {}, (19020, 10)),
        ("mixture.txt", {}, (200, 2)),
        ("iris.csv", {}, (150, 4)),
        ("sonar.csv", {}, (208, 60)),
        ("ionosphere.csv", {}, (351, 34)),
        ("abalone.csv", {"drop": [1], "task": "regression"}, (4177, 7)),
        ("concrete.csv", {"task": "regression"}, (1030, 8)),
        ("mcycle.csv", {"task": "regression"}, (133, 1)),
    ],
)
def test_public_data(public_data, name, options, shape):
    assert read(public_data / name, **{"task": "classification"} | options).X.shape == shape
