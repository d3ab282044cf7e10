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
