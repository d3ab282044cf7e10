"""The files of SPSS, Stata, SAS, libsvm and R."""

import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from fastcs import CostTreeClassifier
from fastcs.core.errors import InputError

SURVEY = pd.DataFrame(
    {
        "age": [30, 41, 99, np.nan],
        "region": [2, 1, 1, 2],
        "town": ["Ayr", "Bø", "Ayr", "Bø"],
        "born": [date(1990, 1, 2), date(1980, 3, 4)] * 2,
        "risk": [0, 1, 1, 0],
    }
)
LABELS = {"age": {99: "refused"}, "region": {1: "south", 2: "north"}, "risk": {0: "good", 1: "bad"}}


@pytest.fixture(params=["a.sav", "a.dta"])
def read_survey(request, read, tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    write = getattr(pyreadstat, f"write_{request.param[2:]}")

    def write_and_read(frame=SURVEY, target="risk", **options):
        write(frame, str(tmp_path / request.param), variable_value_labels=LABELS)
        return read(None, target, request.param, **options)

    return write_and_read


def test_value_labels_become_categories(read_survey):
    table = read_survey()
    assert table.y.tolist() == ["good", "bad", "bad", "good"]
    assert table.X.iloc[1].tolist() == [41, "south", "Bø", pd.Timestamp("1980-03-04")]
    assert table.X["region"].cat.categories.tolist() == ["south", "north"]
    assert table.X["age"].fillna(0).tolist() == [30, 41, 99, 0]
    assert "Only some values of 'age' have labels" in str(table)
    assert read_survey(missing="99").X["age"].count() == 2
    assert read_survey(missing="refused").X["age"].count() == 2
    assert read_survey(numeric="region").X["region"].tolist() == [2, 1, 1, 2]


def test_a_later_file_is_typed_as_the_model_knows_it(read_survey):
    table = read_survey()
    model = CostTreeClassifier().fit(table.X, table.y)
    later = read_survey(SURVEY.assign(age=99, region=[1, 2, 3, 1]), None, model=model)
    assert later.X["age"].tolist() == [99] * 4
    assert later.X["region"].cat.codes.tolist() == [0, 1, -1, 0]


def test_a_sas_transport_file(read, tmp_path):
    pytest.importorskip("pyreadstat").write_xport(SURVEY[["age", "risk"]], str(tmp_path / "a.xpt"))
    assert read(None, name="a.xpt").X["age"].fillna(0).tolist() == [30, 41, 99, 0]


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_a_damaged_file_and_a_missing_extra_are_named(read, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pyreadstat", None)
        with pytest.raises(InputError, match="pip install pyreadstat"):
            read("x,risk\n1,a\n", name=name)
    pytest.importorskip("pyreadstat")
    with pytest.raises(InputError, match=f"{name} cannot be read as S"):
        read("x,risk\n1,a\n", name=name)


@pytest.mark.parametrize("name", ["a.libsvm", "a.svm", "a.txt", "a.dat", "a1a", "a1a.t"])
@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm(read, tmp_path, name, zero_based):
    X = [[0.5, 0, 0], [0, 0, 0], [0, 0, -2e-7]]
    dump_svmlight_file(X, [1, -1, 1], str(tmp_path / name), zero_based=zero_based, comment="loans")
    table = read(None, None, name)
    assert table.X.to_numpy().tolist() == X
    assert table.X.columns[0] == f"feature{int(not zero_based)}"
    assert (table.y.tolist(), table.lines.tolist()) == ([1, -1, 1], [5, 6, 7])


def test_a_later_libsvm_file_may_lack_the_first_and_last_columns(read):
    table = read("1 0:1 1:1 2:1\n-1 1:2\n", None, "a.svm")
    model = CostTreeClassifier().fit(table.X, table.y)
    for later in ("0 1:7\n", "0 1:7 9:1\n"):
        assert read(later, None, "b.svm", model=model).X.to_numpy().tolist() == [[0, 7, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 1:2\n1 2:x\n", "line 2: '1 2:x' is not libsvm's"),
        ("1 2:1 1:1\n", "sorted"),
        ("1 2000000000:1\n", "columns in a.svm are more than the limit"),
        ("1 99999999999:1\n", "is not libsvm's"),
        ("", "no rows of data"),
    ],
)
def test_libsvm_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, None, "a.svm")


@pytest.mark.parametrize("name", ["a.rds", "a.pkl", "a.json.gz"])
def test_a_format_that_is_not_read_gets_the_right_advice(read, name):
    with pytest.raises(InputError, match="Save it as CSV"):
        read(b"\x80\0", name=name)


@pytest.mark.parametrize("target", ["risk", -1])
@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("names", ['"7" "2" "5"', "1 2 3", "Ann Bo Cy"])
def test_the_row_names_of_write_table_have_no_heading(read, names, separator, target):
    rows = ['0.5 "car" "good"', 'NA "boat" "bad"', '2 "car" "bad"']
    lines = ['"x" "kind" "risk"', *map(" ".join, zip(names.split(), rows, strict=True))]
    table = read("\n".join(lines).replace(" ", separator), target)
    assert table.X.fillna({"x": 0}).to_dict("list") == {
        "x": [0.5, 0, 2],
        "kind": ["car", "boat", "car"],
    }
    assert table.y.tolist() == ["good", "bad", "bad"]
    assert ("no heading" in str(table)) == names.startswith("Ann")


@pytest.mark.parametrize("body", ["1200,50,good\n1300,25,bad\n", "a,1,good\na,2,bad\n"])
def test_other_rows_with_one_cell_too_many_are_refused(read, body):
    with pytest.raises(InputError, match="line 2: 3 cells"):
        read(f"x,risk\n{body}")


@pytest.mark.parametrize("name", ["a.parquet", "a.dta"])
def test_single_precision_gives_the_predictions_of_the_same_rows_as_csv(read, tmp_path, name):
    pytest.importorskip("pyreadstat")
    rows = pd.DataFrame({"x": [0.1, 0.2, 0.7, 0.8] * 10, "risk": ["a", "b", "a", "b"] * 10})
    single = rows.astype({"x": np.float32})
    single.to_parquet(tmp_path / "a.parquet")
    single.to_stata(tmp_path / "a.dta", write_index=False)
    rows.to_csv(tmp_path / "a.csv", index=False)
    for options in ({}, {"categorical": "x"}):
        for training, later in ((name, "a.csv"), ("a.csv", name)):
            table = read(None, name=training, **options)
            model = CostTreeClassifier().fit(table.X, table.y)
            X = read(None, name=later, model=model).X
            assert model.predict(X).tolist() == rows["risk"].tolist()
    assert read(None, name=name, missing="0.7").X["x"].count() == 30


@pytest.mark.parametrize(
    ("name", "writer", "form"),
    [("a.sav", "sav", "TIME8"), ("a.sav", "sav", "DTIME11"), ("a.xpt", "xport", "TIME8")],
)
def test_durations_keep_their_length(read, tmp_path, name, writer, form):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{writer}")

    def read_hours(*hours, **options):
        rows = pd.DataFrame({"took": np.array(hours) * 3600.0, "risk": ["a", "b"]})
        write(pd.concat([rows] * 5), str(tmp_path / name), variable_format={"took": form})
        return read(None, name=name, **options)

    table = read_hours(26, 54)
    assert table.X["took"][:2].tolist() == [26 * 3600, 54 * 3600]
    assert read_hours(-1, 2).X["took"][:2].tolist() == [-3600, 7200]
    model = CostTreeClassifier().fit(table.X, table.y)
    assert read_hours(2, 6, model=model).X["took"][:2].tolist() == [2 * 3600, 6 * 3600]
    table = read_hours(3, 6)
    model = CostTreeClassifier().fit(table.X, table.y)
    assert model.predict(read_hours(2, 26, model=model).X)[:2].tolist() == ["a", "b"]


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "L1", "cp1252", "iso8859_15"])
def test_spss_takes_pythons_names_of_encodings(read, tmp_path, encoding):
    path = tmp_path / "a.sav"
    rows = pd.DataFrame({"town": ["BqZq", "Ayr"], "risk": [0, 1]})
    pytest.importorskip("pyreadstat").write_sav(rows, str(path))
    content = path.read_bytes().replace(b"BqZq", "Bodø".encode("latin-1"))
    assert read(content, name="a.sav", encoding=encoding).X["town"].tolist() == ["Bodø", "Ayr"]
