import re
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import pytest
from openpyxl.styles import PatternFill
from pandas.testing import assert_frame_equal

from fastcs.core.errors import InputError

LOANS = [["branch", "rate", "risk"], ["north", 1.5, "good"], ["south", 2.5, "bad"]]
LOANS += [["south", 3.5, "good"], ["north", 4.5, "bad"]]


@pytest.fixture
def read_sheets(read, save_workbook):
    def save_and_read(change=lambda sheet: None, target="risk", **sheets):
        save_workbook(change, **sheets)
        return read(None, target, name="a.xlsx")

    return save_and_read


def merging(*ranges):
    return lambda sheet: [sheet.merge_cells(cells) for cells in ranges]


def test_a_merged_value_fills_its_range(read_sheets):
    rows = [["Loans"], ["branch", "low", "high", "risk"], ["north", 1, 2, "good"]]
    rows += [[None, 3, None, None], ["south", 5, 6, "bad"], [None, 7, 8, "bad"], ["Source: us"]]
    table = read_sheets(merging("A1:D1", "A3:A4", "D3:D4", "B4:C4", "A5:A6", "A7:D7"), Loans=rows)
    assert table.X.to_dict("list") == {
        "branch": ["north", "north", "south", "south"],
        "low": [1, 3, 5, 7],
        "high": [2, 3, 6, 8],
    }
    assert table.y.tolist() == ["good", "good", "bad", "bad"]


def test_a_header_of_two_rows(read_sheets):
    rows = [[], [None, "rates", None, "risk"], [None, "low", "high"]]
    rows += [[None, 1, 2, "good"], [None, 3, 4, "bad"]]
    table = read_sheets(merging("B2:C2", "D2:D3"), Loans=rows)
    assert table.X.to_dict("list") == {"low": [1, 3], "high": [2, 4]}


def test_errors_and_formulas_without_a_result_are_counted(read_sheets):
    rows = [*LOANS, ["#REF!", "=B2*2", "bad"], ["north", "=B3*2", "bad"], ["north", "#N/A", "bad"]]
    table = read_sheets(Cover=[["=1+1", "Loans"]], Loans=rows)
    assert table.X.isna().sum().to_dict() == {"branch": 1, "rate": 3}
    assert "'rate' has a formula with no stored result in 2 cells" in str(table)
    assert "'rate' has an error, such as #DIV/0!, in 1 cell" in str(table)
    assert "'branch' has an error, such as #DIV/0!, in 1 cell" in str(table)


def test_a_target_of_formulas_without_results_says_so(read_sheets):
    with pytest.raises(InputError, match=r"is empty.*formula with no stored result in 4 cells"):
        read_sheets(Loans=[LOANS[0], *([*row[:2], "=1+1"] for row in LOANS[1:])])


def test_a_formula_with_its_result_gets_no_note(read, save_workbook, tmp_path):
    save_workbook(Loans=[*LOANS, ["north", "=2*3", "bad"]])
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>6</v>", old.read(name)))
    table = read(None, name="b.xlsx")
    assert (table.X["rate"].iloc[-1], table.notes) == (6, ())


def test_an_opendocument_sheet_has_merged_and_lost_cells_too(read, tmp_path):
    def text(value, more=""):
        opening = f'<table:table-cell office:value-type="string" {more}>'
        return f"{opening}<text:p>{value}</text:p></table:table-cell>"

    rows = [
        text("branch") + text("kind") + text("risk"),
        text("north", 'table:number-rows-spanned="2"') + text("car") + text("good"),
        "<table:covered-table-cell/>" + text("#REF!", 'calcext:value-type="error"') + text("bad"),
        text("south") + '<table:table-cell table:formula="of:=B2"/>' + text("bad"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "calcext")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="Loans">{body}</table:table>'
        archive.writestr("content.xml", f"<office:body {spaces}>{table}</office:body>")
    table = read(None, name="a.ods")
    assert table.X["branch"].tolist() == ["north", "north", "south"]
    assert table.X["kind"].isna().tolist() == [False, True, True]
    assert "'kind' has an error" in str(table)
    assert "'kind' has a formula" in str(table)


def test_only_cells_with_values_count_towards_the_size(read_sheets):
    def colour(sheet):
        sheet["XFD1048576"].fill = PatternFill("solid", "FFFF00")

    table = read_sheets(colour, Loans=LOANS)
    assert (table.X.shape, table.notes) == ((4, 2), ())


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(read, read_sheets):
    with pytest.raises(InputError, match="stray cells out to XFD9000"):
        read_sheets(lambda sheet: sheet.cell(9000, 16384, "x"), Notes=[["x"]], Loans=LOANS)
    assert len(read(None, name="a.xlsx", sheet="Loans").X) == 4


@pytest.mark.parametrize("target", ["risk", -1])
@pytest.mark.parametrize(
    "codebook",
    [
        [["branch"], ["rate"], ["risk"]],
        [["Column", "Meaning"], ["branch", "Where"], ["rate", "Per cent"], ["risk", "The label"]],
        [["risk", "The label"], ["branch", "Where"], ["rate", "Per cent"]],
        [["No.", "Name", "Type"], [1, "Branch", "text"], [2, "Rate", "real"], [3, "Risk", "text"]],
    ],
)
def test_a_sheet_that_lists_the_columns_is_not_the_data(read_sheets, codebook, target):
    for sheets in ({"About": codebook, "Loans": LOANS}, {"Loans": LOANS, "About": codebook}):
        table = read_sheets(target=target, **sheets)
        assert table.y.tolist() == ["good", "bad"] * 2
        assert "Sheet 'Loans' is read, not 'About'" in str(table)


def test_clock_times_and_durations(read_sheets):
    rows = [["at", "took", "risk"], [time(8, 30), time(1), "a"], [time(17), timedelta(2), "a"]]
    table = read_sheets(Loans=rows)
    assert table.X.to_dict("list") == {"at": [time(8, 30), time(17)], "took": [3600, 172_800]}


@pytest.mark.parametrize("n_numbers", [1, 15, 29])
def test_day_numbers_among_dates_are_named(read_sheets, n_numbers):
    days = [45_300 + i if i < n_numbers else date(2024, 1, 1 + i) for i in range(30)]
    with pytest.raises(InputError, match=r"in column 'opened' is not a"):
        read_sheets(Loans=[["opened", "x", "risk"], *([day, 1, "a"] for day in days)])


def test_day_numbers_under_the_name_of_a_date_get_a_note(read_sheets):
    table = read_sheets(Loans=[["StartDate", "salary", "risk"], *[[45_300, 45_300, "a"]] * 2])
    assert [note.split()[0] for note in table.notes] == ["'StartDate'"]


def test_long_codes_need_to_be_text(read_sheets):
    rows = [["text", "stored", "risk"], *([str(10**18 + i), 10**18 + i, "a"] for i in (1, 2))]
    table = read_sheets(Loans=rows)
    assert table.X["text"].nunique() == 2
    assert "'stored' has numbers of over 15 digits" in str(table)


def test_a_table_among_titles_and_other_sheets(read, save_workbook):
    rows = [
        [],
        [None, "Loans of 2024"],
        [None, "rate", "typed", "mixed", "opened", "risk"],
        [None, 1.234, "1,5", 2.5, datetime(2024, 1, 2, 9, 30), "good"],
        [],
        [None, 5.678, "2,25", "NA", date(2024, 2, 1), "bad"],
    ]
    save_workbook(Notes=[["a", "b"], [1, 2], [3, 4]], Loans=rows)
    table = read(None, name="a.xlsx")
    assert table.lines.tolist() == [4, 6]
    np.testing.assert_array_equal(table.X.iloc[:, :3], [[1.234, 1.5, 2.5], [5.678, 2.25, np.nan]])
    assert table.X["opened"].tolist() == [datetime(2024, 1, 2, 9, 30), datetime(2024, 2, 1)]
    assert "Sheet 'Loans' is read, not 'Notes'. sheet=" in str(table)
    assert_frame_equal(read(None, name="a.xlsx", decimal=",").X, table.X)
    assert read(None, "b", name="a.xlsx", sheet="notes").y.tolist() == [2, 4]
    with pytest.raises(InputError, match="no sheet 'Q3', only 'Notes', 'Loans'"):
        read(None, name="a.xlsx", sheet="Q3")


def save_xlsb(path, rows, merged):
    def record(kind, body=b""):
        start = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*start, len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<II", column, 0)
        if value == "#DIV/0!":
            return record(3, place + b"\x07")
        if isinstance(value, str):
            return record(6, place + text(value))
        return record(1, place) if value is None else record(5, place + struct.pack("<d", value))

    sheet = [record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)), record(145)]
    for number, row in enumerate(rows):
        sheet += [record(0, struct.pack("<I13x", number)), *map(cell, range(len(row)), row)]
    sheet += [record(146), record(177, struct.pack("<I", 1))]
    sheet += [record(176, struct.pack("<4I", *merged)), record(178), record(130)]
    link = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
    listed = record(156, bytes(8) + text("rId1") + text("Loans"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/workbook.bin", listed + record(144) + record(132))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join(sheet))


def test_merged_and_error_cells_in_a_binary_workbook(read, tmp_path):
    save_xlsb(tmp_path / "a.xlsb", [*LOANS, [None, "#DIV/0!", "good"]], merged=(4, 5, 0, 0))
    table = read(None, "risk", name="a.xlsb")
    assert table.X["branch"].tolist() == ["north", "south", "south", "north", "north"]
    assert "'rate' has an error, such as #DIV/0!, in 1 cell" in str(table)


@pytest.mark.parametrize("last", ["950", 950, 2.5])
def test_text_cells_with_three_digits_after_a_point_are_ambiguous(read, read_sheets, last):
    rows = [["income", "rate", "risk"], ["20.400", 0.5, "a"], ["7.800", 1.5, "a"], [last, 1, "a"]]
    with pytest.raises(InputError, match=r"line 2: '20.400' .* decimal="):
        read_sheets(Loans=rows)
    for decimal, incomes in ((",", [20_400, 7_800]), (".", [20.4, 7.8])):
        X = read(None, name="a.xlsx", decimal=decimal).X
        assert X["income"].tolist() == [*incomes, float(last)]


def test_stored_numbers_among_text_are_never_ambiguous(read_sheets):
    rows = [["x", "z", "risk"], [1.234, 2.5, "a"], ["NA", "1,5", "a"], [5.678, 1.234, "a"]]
    np.testing.assert_array_equal(
        read_sheets(Loans=rows).X.T, [[1.234, np.nan, 5.678], [2.5, 1.5, 1.234]]
    )
