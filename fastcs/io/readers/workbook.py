"""Excel and OpenDocument workbooks. A row's line is its number in the sheet."""

import re
import zipfile
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_limit
from fastcs.io.names import positions_of
from fastcs.io.readers.layout import HEAD_ROWS, HeadRow, data_rows, find_layout, names_found
from fastcs.io.source import Block, Options, Source

Grid = list[list[Any]]


def open_workbook(path: Path, options: Options) -> Source:
    notes: list[str] = []
    try:
        _check_size(path)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            sheet, grid, first_line = _choose_sheet(path, workbook, options, notes)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook: {error}. If it is text, name it .csv."
        ) from None
    layout = find_layout(path, _head(grid, first_line, options), options, notes)
    body = grid[layout.first_line - first_line :]
    columns = [_column(cells, options.decimal or ".") for cells in zip(*body, strict=True)]
    blocks = [Block(columns, np.arange(len(body)) + layout.first_line)] if body else []
    rows = data_rows(iter(blocks), layout, notes)
    return Source(path, f"sheet {sheet!r}", layout.names, rows, notes, layout.has_names)


def _check_size(path: Path) -> None:
    """Refuse before calamine, which holds a sheet as a full rectangle, runs out of memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit(f"unpacked bytes in {path.name}", size, MAX_WORKBOOK_BYTES, "Save it as CSV.")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                check_limit(
                    f"cells in a sheet of {path.name}",
                    width * int(corner[2]),
                    MAX_SHEET_CELLS,
                    f"Delete stray cells out to {(corner[1] + corner[2]).decode()}.",
                )


def _choose_sheet(
    path: Path, workbook: CalamineWorkbook, options: Options, notes: list[str]
) -> tuple[str, Grid, int]:
    """The named sheet, or the first with the most expected names; its cells; its first line."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if options.sheet is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    elif found := positions_of(str(options.sheet), names):
        names = [names[found[0]]]
    else:
        raise InputError(f"{path.name} has no sheet {options.sheet!r}, only {listing(names, 30)}.")
    best, best_score, filled = None, (-1, False), []
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        if sheet.start is None:
            continue
        filled.append(name)
        head = _head(sheet.to_python(nrows=HEAD_ROWS), sheet.start[0] + 1, options)
        found_names = max((names_found(row.cells, options) for row in head[:20]), default=0)
        if (score := (found_names, sheet.width > 1 and sheet.height > 2)) > best_score:
            best, best_score = sheet, score
    if best is None or best.start is None:
        raise InputError(f"{path.name} is empty.")
    if others := [name for name in filled if name != best.name]:
        notes.append(f"Sheet {best.name!r} is read, not {listing(others)}. --sheet overrides this.")
    return best.name, best.to_python(), best.start[0] + 1


def _head(grid: Grid, first_line: int, options: Options) -> list[HeadRow]:
    rows = (
        HeadRow(line, [_text(cell, ".").strip() for cell in cells])
        for line, cells in enumerate(grid, first_line)
        if line >= (options.header_line or 1)
    )
    return list(islice((row for row in rows if row.filled), HEAD_ROWS))


def _column(cells: Sequence[Any], decimal: str) -> Any:
    """Stored numbers stay numbers, which no decimal mark can confuse. All else is typed as text."""
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([_text(cell, decimal) for cell in cells], pa.string())


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
