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
import pandas as pd
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_limit
from fastcs.core.wording import option
from fastcs.io.names import fold_name, positions_of
from fastcs.io.readers.compression import whole_bytes
from fastcs.io.readers.layout import (
    HEAD_ROWS,
    HeadRow,
    data_rows,
    find_layout,
    header_position,
    names_found,
)
from fastcs.io.readers.sheet_scan import ERROR, NO_RESULT, SheetScan, reference, scan_sheet
from fastcs.io.source import Block, Options, Source, counted

Grid = list[list[Any]]
# What calamine, zipfile and scan_sheet raise for a damaged file.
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
    content: Any  # a CalamineSheet
    scan: SheetScan
    head: list[HeadRow]


def open_workbook(path: Path, options: Options) -> Source:
    notes: list[str] = []
    try:
        sheet = _choose_sheet(path, _sheets(path, options), options, notes)
        grid, (top, left) = sheet.content.to_python(preserve_errors=True), sheet.content.start
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook: {error}. If it is text, name it .csv."
        ) from None
    merged = [
        (range(first[0] - top, last[0] - top + 1), first[1] - left, last[1] - left + 1)
        for first, last in sheet.scan.merged
        if 0 <= first[0] - top < len(grid) and 0 <= first[1] - left < len(grid[0])
    ]
    unreadable = _blank_unreadable(grid, sheet.scan, top, left)
    # Fill downwards now, and sideways only below the header, so that a title that spans the
    # columns is not taken for the header.
    for rows, start, _ in merged:
        _fill(grid, rows, start, start + 1)
    layout = find_layout(path, _head(grid, top + 1, options), options, notes)
    skipped = layout.first_line - top - 1
    n_used = sum(map(bool, layout.header)) or len(layout.names)
    for rows, start, stop in merged:
        # A range that is as wide as the table is a remark, or the heading of a section.
        if rows.start >= skipped and stop - start < n_used:
            _fill(grid, rows, start, stop)
    counts = Counter(
        (layout.names[column], why)
        for (row, column), why in unreadable.items()
        if row >= skipped and 0 <= column < len(layout.names)
    )
    for (name, why), count in counts.items():
        advice = " Open the file in a spreadsheet and save it." if why == NO_RESULT else ""
        notes.append(f"{name!r} has {why} in {counted(count, 'cell')}, read as missing.{advice}")
    body = grid[skipped:]
    lines = np.arange(len(body)) + layout.first_line
    columns, numbers_among_text = [], {}
    for i, (name, cells) in enumerate(zip(layout.names, zip(*body, strict=True), strict=False)):
        columns.append(_column(name, cells, notes))
        if columns[i].type == pa.string() and float in map(type, cells):
            numbers = [cell if type(cell) is float else np.nan for cell in cells]
            numbers_among_text[i] = pd.Series(numbers, lines)
    blocks = data_rows(iter([Block(columns, lines)] if body else []), layout, notes)
    source = Source(path, f"sheet {sheet.name!r}", layout.names, blocks, notes, layout.has_names)
    source.usual_decimal, source.numbers_among_text = None, numbers_among_text
    return source


def _blank_unreadable(
    grid: Grid, scan: SheetScan, top: int, left: int
) -> dict[tuple[int, int], str]:
    """Empty the cells that hold an error or no result. Return the reason for each, by position."""
    reasons = {(row - top, column - left): why for (row, column), why in scan.unreadable.items()}
    for row, cells in enumerate(grid):
        if CellError in map(type, cells):
            reasons |= {(row, i): ERROR for i, cell in enumerate(cells) if type(cell) is CellError}
    for row, column in reasons:
        if 0 <= row < len(grid) and 0 <= column < len(grid[0]):
            grid[row][column] = ""
    return reasons


def _fill(grid: Grid, rows: range, start: int, stop: int) -> None:
    """Give a range of merged cells the value of its first."""
    for cells in grid[rows.start : rows.stop]:
        cells[start:stop] = [grid[rows.start][start]] * len(cells[start:stop])


def _sheets(path: Path, options: Options) -> list[_Sheet]:
    """Load the sheet that the user named, or else all visible ones. Empty sheets are skipped."""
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
    sheets, is_excel = [], archive is None or "content.xml" not in archive.namelist()
    for name in names:
        scan = scan_sheet(archive, name) if archive else SheetScan()
        corner = reference(scan.n_rows - 1, scan.n_columns - 1)
        check_limit(  # before calamine, which holds a sheet as a full rectangle
            f"cells in sheet {name!r} of {path.name}",
            scan.n_rows * scan.n_columns,
            MAX_SHEET_CELLS,
            f"Delete stray cells out to {corner}.",
        )
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=is_excel)
        if is_excel:
            scan.merged = sheet.merged_cell_ranges
        if sheet.start is not None:
            head = _head(sheet.to_python(nrows=HEAD_ROWS), sheet.start[0] + 1, options)
            sheets.append(_Sheet(name, sheet, scan, head))
    return sheets


def _choose_sheet(path: Path, sheets: list[_Sheet], options: Options, notes: list[str]) -> _Sheet:
    """Prefer a sheet with the expected column names that is not a codebook for another sheet."""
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
        is_codebook = _lists_headings(
            sheet.head, [folded[name] for name in folded if name != sheet.name]
        )
        is_heading = names_found(headings[sheet.name], options) > 0
        is_table = sheet.content.width > 1 and sheet.content.height > 2
        return n_found, not is_codebook, is_heading, is_table

    best = max(sheets, key=merit)
    others = [sheet.name for sheet in sheets if sheet is not best]
    notes.append(
        f"Sheet {best.name!r} is read, not {listing(others)}. {option('sheet')} overrides this."
    )
    return best


def _lists_headings(head: list[HeadRow], headings: list[set[str]]) -> bool:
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
        HeadRow(line, line, [_text(cell).strip() for cell in cells])
        for line, cells in enumerate(grid, first_line)
        if line >= (options.header_line or 1)
    )
    return list(islice((row for row in rows if row.filled), HEAD_ROWS))


def _column(name: str, cells: Sequence[Any], notes: list[str]) -> Any:
    """Return a column of stored numbers as floats, and any other column as text to be parsed."""
    kinds = set(map(type, cells))
    if {time, timedelta} <= kinds:  # durations, of which the short ones look like clock times
        cells = [
            datetime.combine(date.min, cell) - datetime.min if type(cell) is time else cell
            for cell in cells
        ]
    if timedelta in kinds:
        cells = [cell.total_seconds() if type(cell) is timedelta else cell for cell in cells]
    if not all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([_text(cell) for cell in cells], pa.string())
    numbers = pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    sizes = np.abs(np.asarray(numbers.drop_null()))
    if len(sizes) and sizes.min() >= 10**_MOST_DIGITS and sizes.max() < 1e30:
        notes.append(
            f"{name!r} has numbers of over {_MOST_DIGITS} digits, of which a workbook keeps no "
            "more. If they are codes, store them as text."
        )
    return numbers


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
