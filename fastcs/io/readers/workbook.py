"""Excel and OpenDocument workbooks. A row's line is its number in the sheet."""

import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_limit
from fastcs.io.names import fold_name, positions_of
from fastcs.io.readers import sheet_binary, sheet_xml
from fastcs.io.readers.compression import whole_bytes
from fastcs.io.readers.layout import (
    HEAD_ROWS,
    HeadRow,
    data_rows,
    find_layout,
    header_position,
    names_found,
)
from fastcs.io.source import Block, Options, Source, counted

Grid = list[list[Any]]
# What calamine, zipfile and the surveys raise for a damaged file.
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    SyntaxError,
    KeyError,
    ValueError,
    struct.error,
)
_MOST_DIGITS = 15  # of a number in a cell


class _Sheet(NamedTuple):
    name: str
    content: Any  # calamine's
    survey: sheet_xml.Survey
    head: list[HeadRow]


def open_workbook(path: Path, options: Options) -> Source:
    notes: list[str] = []
    try:
        sheet = _choose_sheet(path, _sheets(path, options), options, notes)
        grid, (top, left) = sheet.content.to_python(), sheet.content.start
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook: {error}. If it is text, name it .csv."
        ) from None
    merged = [
        (range(first[0] - top, last[0] - top + 1), first[1] - left, last[1] - left + 1)
        for first, last in sheet.survey.merged
        if 0 <= first[0] - top < len(grid) and 0 <= first[1] - left < len(grid[0])
    ]
    lost = {(row - top, column - left): why for (row, column), why in sheet.survey.lost.items()}
    # Down first, and across only below the header: a title that spans the columns is no header.
    for rows, start, _ in merged:
        _fill(grid, rows, start, start + 1)
    layout = find_layout(path, _head(grid, top + 1, options), options, notes)
    skipped = layout.first_line - top - 1
    n_used = sum(map(bool, layout.header)) or len(layout.names)
    for rows, start, stop in merged:
        # One that is as wide as the table is a remark, or the heading of a section.
        if rows.start >= skipped and stop - start < n_used:
            _fill(grid, rows, start, stop)
    counts = Counter(
        (layout.names[column], why)
        for (row, column), why in lost.items()
        if row >= skipped and 0 <= column < len(layout.names)
    )
    for (name, why), count in counts.items():
        advice = " Open the file in a spreadsheet and save it." * (why == sheet_xml.NO_RESULT)
        notes.append(f"{name!r} has {why} in {counted(count, 'cell')}, read as missing.{advice}")
    for row, column in lost:  # OpenDocument keeps an error's text
        if 0 <= row < len(grid) and 0 <= column < len(grid[0]):
            grid[row][column] = ""
    body = grid[skipped:]
    columns = [
        _column(name, cells, options.decimal or ".", notes)
        for name, cells in zip(layout.names, zip(*body, strict=True), strict=False)
    ]
    blocks = [Block(columns, np.arange(len(body)) + layout.first_line)] if body else []
    rows_left = data_rows(iter(blocks), layout, notes)
    return Source(path, f"sheet {sheet.name!r}", layout.names, rows_left, notes, layout.has_names)


def _fill(grid: Grid, rows: range, start: int, stop: int) -> None:
    """Give a range of merged cells the value of its first."""
    for cells in grid[rows.start : rows.stop]:
        cells[start:stop] = [grid[rows.start][start]] * len(cells[start:stop])


def _sheets(path: Path, options: Options) -> list[_Sheet]:
    """The one that is named, or all that are visible; but none that is empty."""
    content = whole_bytes(path).getvalue()
    archive = zipfile.ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
    size = sum(member.file_size for member in archive.infolist()) if archive else 0
    check_limit(f"unpacked bytes in {path.name}", size, MAX_WORKBOOK_BYTES, "Save it as CSV.")
    workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    listed = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in listed]
    if options.sheet is None:
        names = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
    elif found := positions_of(str(options.sheet), names):
        names = [names[found[0]]]
    else:
        raise InputError(f"{path.name} has no sheet {options.sheet!r}, only {listing(names, 30)}.")
    sheets = []
    for name in names:
        survey = _survey(archive, name) if archive else sheet_xml.Survey()
        corner = sheet_xml.reference(survey.n_rows - 1, survey.n_columns - 1)
        check_limit(  # before calamine, which holds a sheet as a full rectangle
            f"cells in sheet {name!r} of {path.name}",
            survey.n_rows * survey.n_columns,
            MAX_SHEET_CELLS,
            f"Delete stray cells out to {corner}.",
        )
        sheet = workbook.get_sheet_by_name(name)
        if archive is None:  # .xls
            survey.merged = sheet.merged_cell_ranges or []
        if sheet.start is not None:
            head = _head(sheet.to_python(nrows=HEAD_ROWS), sheet.start[0] + 1, options)
            sheets.append(_Sheet(name, sheet, survey, head))
    return sheets


def _survey(archive: zipfile.ZipFile, sheet: str) -> sheet_xml.Survey:
    is_binary = sheet_binary.WORKBOOK in archive.namelist()
    return (sheet_binary.survey if is_binary else sheet_xml.survey)(archive, sheet)


def _choose_sheet(path: Path, sheets: list[_Sheet], options: Options, notes: list[str]) -> _Sheet:
    """The first with the expected names as headings, and not one that describes another."""
    if not sheets:
        raise InputError(f"{path.name} is empty.")
    if len(sheets) == 1:
        return sheets[0]
    headings = {
        sheet.name: sheet.head[header_position(sheet.head, Options())].cells if sheet.head else []
        for sheet in sheets
    }
    folded = {name: set(map(fold_name, cells)) - {""} for name, cells in headings.items()}

    def merit(sheet: _Sheet) -> tuple[int, ...]:
        n_found = max((names_found(row.cells, options) for row in sheet.head[:20]), default=0)
        is_codebook = _lists(sheet.head, [folded[name] for name in folded if name != sheet.name])
        is_heading = names_found(headings[sheet.name], options) > 0
        is_table = sheet.content.width > 1 and sheet.content.height > 2
        return n_found, not is_codebook, is_heading, is_table

    best = max(sheets, key=merit)
    others = [sheet.name for sheet in sheets if sheet is not best]
    notes.append(f"Sheet {best.name!r} is read, not {listing(others)}. --sheet overrides this.")
    return best


def _lists(head: list[HeadRow], headings: list[set[str]]) -> bool:
    """Whether one of the first columns lists another sheet's headings, each once."""
    for cells in zip_longest(*(row.cells[:5] for row in head), fillvalue=""):
        texts = [fold_name(cell) for cell in cells if cell]
        if len(listed := set(texts)) == len(texts) and any(
            len(listed & names) > max(min(len(names), len(texts)) / 2, 1) for names in headings
        ):
            return True
    return False


def _head(grid: Grid, first_line: int, options: Options) -> list[HeadRow]:
    rows = (
        HeadRow(line, line, [_text(cell, ".").strip() for cell in cells])
        for line, cells in enumerate(grid, first_line)
        if line >= (options.header_line or 1)
    )
    return list(islice((row for row in rows if row.filled), HEAD_ROWS))


def _column(name: str, cells: Sequence[Any], decimal: str, notes: list[str]) -> Any:
    """Stored numbers stay numbers, which no decimal mark can confuse. All else is typed as text."""
    kinds = set(map(type, cells))
    if {time, timedelta} <= kinds:  # durations, of which the short ones look like clock times
        cells = [
            datetime.combine(date.min, cell) - datetime.min if type(cell) is time else cell
            for cell in cells
        ]
    if not all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([_text(cell, decimal) for cell in cells], pa.string())
    numbers = pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    sizes = np.abs(np.asarray(numbers.drop_null()))
    if len(sizes) and sizes.min() >= 10**_MOST_DIGITS and sizes.max() < 1e30:
        notes.append(
            f"{name!r} has numbers of over {_MOST_DIGITS} digits, of which a workbook keeps no "
            "more. If they are codes, store them as text."
        )
    return numbers


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
