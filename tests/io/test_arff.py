from datetime import time

import arff
import pandas as pd
import pytest

from fastcs.core.errors import InputError

HEADER = """\
% Loans
@RELATION 'a test'
@attribute 'the amount' NUMERIC % in euros
@Attribute purpose\t{'new car', "it's", 'a,b', '5\\% off', plain}
@attribute risk {good,bad}

@data
"""


def read_arff(read, content, **options):
    return read(content, None, name="a.arff", **options)


def test_quotes_comments_and_weights(read):
    rows = "1,'new car',good\n% note\n\n?, \"it's\" ,bad % why\n3,'a,b',bad,{2.5}\n4,'5\\% off',?\n"
    table = read_arff(read, HEADER + rows)
    assert table.X["the amount"].fillna(0).tolist() == [1, 0, 3]
    assert table.X["purpose"].tolist() == ["new car", "it's", "a,b"]
    assert table.X["purpose"].cat.categories.tolist()[3:] == ["5% off", "plain"]
    assert table.lines.tolist() == [8, 11, 12]
    assert table.sample_weight.tolist() == [1, 1, 2.5]


def test_a_sparse_row_leaves_out_zeros_and_first_values(read):
    table = read_arff(read, HEADER + "{}\n{0 7, 1 'a,b', 2 bad}\n{1 ?}, {3}\n")
    assert table.X["the amount"].tolist() == [0, 7, 0]
    assert table.X["purpose"].cat.codes.tolist() == [0, 2, -1]
    assert table.y.tolist() == ["good", "bad", "good"]
    assert table.sample_weight.tolist() == [1, 1, 3]


@pytest.mark.parametrize(
    "row",
    ["1\t'new car'\tgood\n", "1 'new car' good\n", "1,'new car',good,\n", " 1,\t'new car' good\n"],
)
def test_rows_are_split_as_weka_splits_them(read, row):
    for header, line in ((HEADER, 8), (f"{HEADER.rstrip()} ", 7)):
        table = read_arff(read, header + row + "2,plain,bad\n")
        assert table.X.to_numpy().tolist() == [[1, "new car"], [2, "plain"]]
        assert table.lines.tolist() == [line, line + 1]


def test_only_in_quotes_is_a_question_mark_a_value(read):
    table = read_arff(read, HEADER.replace("plain", "'?'") + "1,'?',good\n2,?,bad\n")
    assert table.X["purpose"].cat.codes.tolist() == [4, -1]


def test_a_declared_value_may_write_its_accent_the_other_way(read):
    table = read_arff(read, HEADER.replace("plain", "caf\u00e9") + "1,cafe\u0301,good\n")
    assert table.X["purpose"].tolist() == ["caf\u00e9"]


@pytest.mark.parametrize(
    ("name", "content", "header"),
    [
        ("a.arff", HEADER + "1,plain,good,{2}\n2,plain,bad\n", True),
        ("a.csv", "x,risk,\n1,good,\n2,bad,\n", True),
        ("a.csv", "1,good,,\n2,bad,,\n", False),
    ],
)
def test_the_last_column_is_the_last_that_a_user_sees(read, name, content, header):
    assert read(content, -1, name=name, header=header).y.tolist() == ["good", "bad"]


def test_dates_and_strings(read):
    header = '@relation r\n@attribute d date "dd/MM/yyyy"\n@attribute s string\n'
    table = read_arff(read, header + "@attribute c {0,1}\n@data\n01/02/2024,'007',1\n")
    assert table.X.iloc[0].tolist() == [pd.Timestamp("2024-02-01"), "007"]
    assert table.sample_weight is None


def test_each_date_column_has_its_own_pattern(read):
    cells = {
        "dd/MM/yyyy": "01/02/2024",
        "MM/dd/yyyy": "02/01/2024",
        "yyyy-dd-MM": "2024-01-02",
        "yy-MM-dd": "24-02-01",
        "ddMMyyyy": "01022024",
        "EEE, d MMM yyyy h:mm a": "Thu, 1 Feb 2024 12:00 AM",
        "yyyyMMdd'T'HHmmssZ": "20240201T020000+0200",
        "HH:mm": "08:30",
    }
    header = "".join(f'@attribute d{i} date "{pattern}"\n' for i, pattern in enumerate(cells))
    row = "".join(f"'{cell}'," for cell in cells.values())
    table = read_arff(read, f"{header}@attribute c {{0,1}}\n@data\n{row}1\n")
    assert table.X.iloc[0].tolist() == [*[pd.Timestamp("2024-02-01")] * 7, time(8, 30)]


@pytest.mark.parametrize("levels", ["x y 'a z'", "x\ty  'a z' ", "'x' \"y\", 'a z'", "x, y, a z"])
def test_levels_may_stand_between_spaces(read, levels):
    table = read_arff(read, f"@attribute a {{{levels}}}\n@attribute c {{p q}}\n@data\ny,q\n")
    assert table.X["a"].cat.categories.tolist() == ["x", "y", "a z"]
    assert (table.X["a"][0], table.y[0]) == ("y", "q")


def test_keel(read):
    content = (
        "@relation r\n@attribute Class{positive, negative}\n@attribute A real[0.0, 9.5]\n"
        "@attribute B integer [1,5]\n@attribute C real\n@inputs A, B\n@outputs Class\n@data\n"
        "positive , 1.5, <null>, 1\nnegative, 2.5, 3, 1\n"
    )
    table = read(content, None, name="a.dat")
    assert table.X.fillna(0).to_dict("list") == {"A": [1.5, 2.5], "B": [0, 3]}
    assert table.y.tolist() == ["positive", "negative"]


def test_other_dat_files_are_delimited(read):
    assert read("x risk\n1 a\n2 b\n", name="a.dat").y.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,boat,good\n", "line 8: 'boat' in column 'purpose' is not among the declared"),
        (HEADER + "x,plain,good\n", "line 8: 'x' in column 'the amount' is not a number"),
        (HEADER + "1,plain\n", "line 8: 2 values for 3 attributes"),
        (HEADER + "1,'new car,good\n", "line 8: a quote is not closed"),
        (HEADER + "{7 1}\n", "line 8: '7 1' is not an attribute's index"),
        (HEADER + "1,plain,good,{-1}\n", "negative weight"),
        (HEADER.replace("NUMERIC", "relational"), "line 3: .* has the type 'relational'"),
        (HEADER.replace("purpose", "risk"), "line 5: the attribute 'risk' is declared twice"),
        (HEADER.replace("NUMERIC", "date yyyy-ww"), "line 3: .* 'ww' in its date pattern"),
        (HEADER.replace("NUMERIC", "date yyyy-dd-MM") + "2024-01-13,plain,bad", "is not a date"),
        (HEADER + "1,plain,good,{inf}\n", "infinite weight"),
        (HEADER.replace("@data", ""), "no @data line"),
        (HEADER, "no rows of data"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read_arff(read, content)


@pytest.mark.parametrize("name", ["credit-a", "credit-g", "segment", "sick", "soybean", "vote"])
def test_every_cell_agrees_with_liac_arff(read, data_folder, name):
    content = (data_folder / f"{name}.arff").read_text()
    table = read_arff(read, content)
    cells = table.X.assign(label=table.y).astype(object)
    assert cells.where(cells.notna(), None).to_numpy().tolist() == arff.loads(content)["data"]
