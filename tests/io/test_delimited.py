import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fastcs import read_table
from fastcs.core.errors import InputError
from fastcs.io import formats
from fastcs.io.readers import text
from fastcs.io.source import Options, all_rows

CLEAN = """\
amount,rate,purpose,opened,risk
1200,0.5,new car,2024-01-31,good
800,,study,2023-12-01,bad
-15,12.25,new car,2024-02-13,good
3000,7.5,study,2024-03-05,bad
"""
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = pd.DataFrame(
    {
        "amount": [1200.0, 800, -15, 3000],
        "rate": [0.5, np.nan, 12.25, 7.5],
        "purpose": pd.Categorical(["new car", "study"] * 2),
        "opened": pd.to_datetime(["2024-01-31", "2023-12-01", "2024-02-13", "2024-03-05"]).as_unit(
            "us"
        ),
    }
)
VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",?,").replace(",", "  ").replace("new car", '"new car"'),
    "decimal commas": EUROPEAN,
    "grouped thousands": EUROPEAN.replace("1200", "1.200").replace("3000", "3.000"),
    "quoted thousands": CLEAN.replace("1200", '"1,200"').replace("3000", '"3,000"'),
    "byte-order mark": f"\ufeff{CLEAN}",
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "padded": CLEAN.replace(",", " ,  ").replace("\n", " \n"),
    "all quoted": "".join(f'"{line}"\n'.replace(",", '", "') for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title": f"Loans, first quarter\n\n{CLEAN}",
    "padded title": f"Loans;;;;\nExported;2024-05-01;;;\n;;;;\n{EUROPEAN}",
    "group header": f"Money,,About,,\n{CLEAN}",
    "comments": f"# by the branch office\n{CLEAN}# end\n",
    "sep line": f"sep=;\n{EUROPEAN}",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "offset": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "totals": f"{CLEAN}Total,20.25,,,4\n",
    "repeated header": CLEAN.replace("-15", f"{HEADER}\n-15"),
    "label case": CLEAN.replace("13,good", "13,Good"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2023-12-01", "1/12/2023"),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ("?", "NA", " ", "n/a", "#N/A", "-")},
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_each_variant_gives_the_clean_result(read, content):
    table = read(content)
    assert_frame_equal(table.X, EXPECTED)
    assert table.y.tolist() == ["good", "bad"] * 2


def test_lines_are_those_of_the_file(read):
    table = read('Title\n\nnote,n,risk\n"two\nlines",1,a\n\n,,\nx,2,\nx,3,b\n')
    assert table.lines.tolist() == [4, 9]
    assert table.X["note"].tolist() == ["two\nlines", "x"]
    assert "1 row with no label (line 8)" in " ".join(table.notes)


CELL = st.text('ab,;" \n', max_size=6).map("<{}>".format)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=12), st.integers(1, 60))
def test_rows_and_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, rows, size):
    stream, lines = io.StringIO(), []
    for row in [("x", "y"), *rows]:
        lines.append(stream.getvalue().count("\n") + 1)
        csv.writer(stream, lineterminator="\n").writerow(row)
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text(stream.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_CHARACTERS", size)
        block = all_rows(formats.open_source(path, Options(separator=",", header_line=1)))
    assert list(zip(*(cells.to_pylist() for cells in block.columns), strict=True)) == rows
    assert block.lines.tolist() == lines[1:]


@pytest.mark.parametrize("target", [5, "5", -1, "last", "column5"])
def test_no_header(read, target):
    table = read(f"A title\n{BODY}", target, header=False)
    assert_frame_equal(table.X, EXPECTED.set_axis([f"column{i}" for i in (1, 2, 3, 4)], axis=1))
    assert table.lines.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize("body", [BODY, "red,s,a\nblue,m,b\nred,m,a\nblue,s,b\n"])
def test_a_first_row_of_data_is_not_taken_for_a_header(read, body):
    with pytest.raises(InputError, match=r"line 1: .* look like data.* header=False"):
        read(body, -1)


@pytest.mark.parametrize("header", ["2022,2023,risk", "0,1,2"])
def test_numbers_as_column_names(read, header):
    table = read(f"{header}\n1.5,2,a\n3.5,4,b\n", header.split(",")[-1])
    assert table.X.to_numpy().tolist() == [[1.5, 2], [3.5, 4]]


def test_header_line_and_separator_override(read):
    table = read("a:b:c\n\nx:z:risk\n1:2:a\n3:4:b\n", header_line=3, separator=":")
    assert table.X.to_dict("list") == {"x": [1, 3], "z": [2, 4]}


def test_a_header_cell_may_be_empty(read):
    table = read("x,,risk\n1,u,a\n2,v,b\n3,u,b\n", -1)
    assert list(table.X) == ["x", "column2"]
    assert len(table.X) == 3


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named(read, encoding):
    content = CLEAN.replace("study", "études").encode(encoding)
    with pytest.raises(InputError, match="encoding="):
        read(content)
    assert read(content, encoding=encoding).X["purpose"][1] == "études"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEADER, {}, "no rows of data"),
        (CLEAN.replace("7.5", "7,5"), {}, "line 5: 6 cells .* 5 columns"),
        (CLEAN.replace("800,,", "800,"), {}, "line 3: 4 cells"),
        (CLEAN.replace("01,bad", '01,"bad'), {}, "line 3: a quote is not closed"),
        (CLEAN.replace("05,bad", '05,"bad'), {}, "line 5: a quote is not closed"),
        (
            CLEAN.replace("rate", '"rate').replace("new car", '"new car"'),
            {},
            "line 1: a quote is not",
        ),
        (CLEAN.replace("rate", "risk"), {}, "Columns 2, 5 .* all named 'risk'"),
        (CLEAN.replace("rate", "amount"), {}, "Columns 1, 2 .* all named 'amount'"),
        (CLEAN, {"target": "rsk"}, "'rsk' is not a column.*'amount', 'rate'"),
        (CLEAN, {"target": 0}, "position from 1 to 5"),
        (CLEAN, {"target": 5, "header": False}, "line 1: 'amount' .* leave out header=False"),
        (CLEAN, {"ignore": "amt"}, "ignore='amt' is not a column"),
        (CLEAN, {"encoding": "klingon"}, "not a known text encoding"),
        (CLEAN, {"encoding": 1252}, "1252 is not a known text encoding"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"header_line": 40}, "header_line=40"),
        ("risk\na\nb\n", {}, "no column to learn from"),
        (CLEAN, {"name": "loans.tar.gz"}, "compressed"),
        (None, {}, "There is no file"),
    ],
)
def test_faults_are_named(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_guesses_reach_a_programmer_as_one_warning(tmp_path):
    (tmp_path / "a.csv").write_text(f"Loans\n{CLEAN}9,1,study,2024-01-01,\n")
    with pytest.warns(UserWarning, match="starts on line 2.*no label") as caught:
        table = read_table(tmp_path / "a.csv", target="Risk")
    assert len(caught) == 1
    assert "4 rows, 4 features\n  Classes of 'risk': 'good' (2), 'bad' (2)" in str(table)


def test_without_a_target_all_columns_are_features(read):
    table = read(CLEAN, None)
    assert table.y is table.costs is table.sample_weight is table.test is None
    assert table.X.shape == (4, 5)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("readers.compression.MAX_FILE_BYTES", "bytes in loans.csv"),
        ("readers.layout.MAX_COLUMNS", "5 columns in loans.csv"),
        ("source.MAX_ROWS", "4 rows in loans.csv"),
        ("source.MAX_FILE_CELLS", "20 cells in loans.csv"),
        ("columns.categories.MAX_CLASSES", "2 classes in 'risk'"),
        ("columns.categories.MAX_CATEGORIES", "2 categories in 'purpose'"),
    ],
)
def test_limits(read, monkeypatch, limit, message):
    monkeypatch.setattr(f"fastcs.io.{limit}", 1)
    with pytest.raises(InputError, match=f"{message} are more than the limit of 1"):
        read(CLEAN)


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
@pytest.mark.parametrize("chunk", [16, 23, 60])
def test_the_limit_on_a_line_is_exact(read, monkeypatch, end, chunk):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", chunk)
    monkeypatch.setattr(text, "MAX_LINE_CHARACTERS", 100)
    assert len(read(f"x,risk\ny,a\n{'é' * 98},b{end}").X) == 2
    with pytest.raises(InputError, match="line 3: a line of more than the limit of 100"):
        read(f"x,risk\ny,a\n{'é' * 99},b{end}")


@pytest.mark.parametrize("comment", ["", "# so that rows are split one by one\n"])
def test_the_limit_on_a_cell_is_exact(read, comment):
    def longest(cell):
        return max(map(len, read(f'x,risk\n"y",a\n{comment}{cell},b\n').X["x"]))

    assert longest(f'"{"é" * 131_072}"') == 131_072
    assert longest("é" * 131_073) == 131_073
    with pytest.raises(InputError, match="a cell is longer than 131,072"):
        longest(f'"{"é" * 131_073}"')


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("options", [{}, {"header_line": 2}])
@pytest.mark.parametrize("header", ['"the\namount",risk', '"the\n\namount","risk\n"'])
def test_a_header_with_line_breaks_is_one_record(read, header, options, end):
    content = f"Loans\n{header}\n1,good\n2,bad\n{header}\n3,bad\n"
    table = read(content.replace("\n", end), **options)
    assert table.X.to_dict("list") == {"the amount": [1, 2, 3]}
    assert table.y.tolist() == ["good", "bad", "bad"]
    assert table.lines[0] == 3 + header.count("\n")


def test_one_of_two_equal_columns_is_kept(read):
    content = "x,risk,z,x,risk\n1,a,5,1,a\n2,b,6, 2,b\n"
    table = read(content)
    assert table.X.to_dict("list") == {"x": [1, 2], "z": [5, 6]}
    assert "Columns 1, 4 of loans.csv have the same name, 'x', and values" in str(table)
    assert list(read(content, ignore="x").X) == ["z"]
    assert read(content, categorical="x").X["x"].dtype == "category"
    assert read("x,risk,x,risk\n1,a,3,c\n2,b,4,d\n", ignore=[1, 2]).y.tolist() == ["c", "d"]


@pytest.mark.parametrize("option", ["groups", "time", "sample_weight"])
def test_the_twin_of_a_column_about_the_rows_is_no_feature(read, option):
    content = "x,g,g,risk\n1,3,3,a\n2,4,4,b\n"
    assert list(read(content, **{option: "g"}).X) == ["x"]
    content = content.replace("4,4", "4,5")
    with pytest.raises(InputError, match=r"Columns 2, 3 .* all named 'g'"):
        read(content, **{option: "g"})
    assert float(list(getattr(read(content, ignore=2, **{option: "g"}), option))[1]) == 5
    assert read(content, **{option: 2}).X["g"].tolist() == [3, 5]
