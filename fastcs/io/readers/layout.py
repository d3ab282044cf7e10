"""Finding the table in a sheet or a delimited file, below any title and among empty rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, filterfalse, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.core.wording import option
from fastcs.io.names import default_name, fold_name
from fastcs.io.readers.compression import format_suffix
from fastcs.io.source import Block, Mask, Options, counted, excerpt, mask_of

HEAD_ROWS = 100  # the header is among this many first rows that are not empty
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,/:-]*([eE][-+]?\d+)?")  # or a date
_ABSENT = ("", "?", "NA")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


class HeadRow(NamedTuple):
    line: int
    last_line: int  # a quoted cell may hold line breaks
    cells: list[str]  # stripped

    @property
    def filled(self) -> set[int]:
        return set(compress(range(len(self.cells)), self.cells))

    @property
    def n_words(self) -> int:
        return sum(not _NUMBER.fullmatch(cell) for cell in self.cells if cell)


class Layout(NamedTuple):
    names: list[str]
    header: list[str]  # as it is written; empty if there is none
    first_line: int  # of the data
    least_cells: int  # that a row must have: separators after the last name are optional

    @property
    def has_names(self) -> bool:
        return bool(self.header)


def find_layout(path: Path, head: list[HeadRow], options: Options, notes: list[str]) -> Layout:
    """Find the header and the first line of data, given the first non-empty rows as ``head``."""
    if options.header_line and not (head and head[0].line == options.header_line):
        raise InputError(
            f"{option('header_line', options.header_line)} names an empty line of {path.name}."
        )
    if not head:
        raise InputError(f"{path.name} is empty.")
    width = max(len(row.cells) for row in head)
    check_limit(f"columns in {path.name}", width, MAX_COLUMNS, "Select or combine columns first.")
    if options.header_line is not None:
        return _under(head[0])
    at, has_header = header_position(head, options), options.header
    if has_header and not options.numbers_may_be_names and _is_data(head, at, options):
        if format_suffix(path) not in (".data", ".test"):  # which have no header as a rule
            raise InputError(
                f"{path.name}, line {head[at].line}: {listing(head[at].cells, 4)} look like data, "
                f"not like column names. Pass {option('header', False)} and give the target by "
                f"position, or use {option('header_line')} to name the header's line."
            )
        has_header = False
    if at := at if has_header else _first_data_position(head):
        title = excerpt(" ".join(filter(None, head[0].cells)))
        notes.append(
            f"The table starts on line {head[at].line}; what is above it ({title}) is left out. "
            f"{option('header_line')} overrides this."
        )
    return _under(head[at]) if has_header else _without_header(head, at)


def _under(header: HeadRow) -> Layout:
    names = [" ".join(cell.split()) or default_name(i) for i, cell in enumerate(header.cells)]
    return Layout(names, header.cells, header.last_line + 1, max(header.filled) + 1)


def _without_header(head: list[HeadRow], at: int) -> Layout:
    width = len(head[at].cells)
    used = max(max(row.filled) for row in head[at:]) + 1
    return Layout([default_name(i) for i in range(width)], [], head[at].line, min(used, width))


def _first_data_position(head: list[HeadRow]) -> int:
    """Skip any title: a row with one cell, or with under half the cells of the other rows."""
    usual = Counter(len(row.cells) for row in reversed(head)).most_common(1)[0][0]
    is_data = [2 * len(r.cells) > usual and (len(r.filled) > 1 or usual <= 2) for r in head]
    return int(np.argmax(is_data))


def names_found(cells: list[str], options: Options) -> int:
    """Count the names that the caller expects among ``cells``."""
    words = filterfalse(_NUMBER.fullmatch, set(cells)) if options.expected else ()
    return len(options.folded_names.intersection(map(fold_name, words)))


def header_position(head: list[HeadRow], options: Options) -> int:
    """Find the row with the expected names, or else the first that spans the columns in use."""
    counts = Counter(i for row in head for i in row.filled)
    used = {i for i, count in counts.items() if 2 * count > len(head)} or set(counts)
    wide = [i for i, row in enumerate(head) if 2 * len(row.filled & used) >= len(used)] or [0]
    near = sorted({*wide[:20], *range(len(head[:20]))})
    found = {i: names_found(head[i].cells, options) for i in near}
    found = {i: count for i, count in found.items() if i in wide or count > 1}
    if any(found.values()):
        best = [i for i in found if found[i] == max(found.values())]
        return max(best, key=lambda i: (head[i].n_words, len(head[i].filled)))
    # The first column may lack a name: pandas and R write their row names there.
    needed = used - {min(used)} or used
    spanning = next((i for i in wide if head[i].filled >= needed), wide[0])
    above = [i for i in wide if i < spanning and len(head[i].filled) > 1]
    is_data = above and not options.numbers_may_be_names and _is_data(head, spanning, options)
    return above[-1] if is_data else spanning


def _is_data(head: list[HeadRow], at: int, options: Options) -> bool:
    """Whether a row is like those below it: numbers above numbers, or values that recur."""
    cells, below = head[at].cells, head[at + 1 :]
    if cells[:3] == ["0", "1", "2"] and cells[:-1] == [str(i) for i in range(len(cells) - 1)]:
        return False  # as pandas names columns
    columns = {
        i: [row.cells[i] for row in below if i < len(row.cells) and row.cells[i] not in _ABSENT]
        for i in sorted(head[at].filled)[:200]
    }
    # A header that is repeated further down is no evidence.
    copies = sum(row.cells == cells for row in below)
    recurs = {i for i, column in columns.items() if column.count(cells[i]) > copies}
    if names_found([cell for i, cell in enumerate(cells) if i not in recurs], options):
        return False
    numeric = [
        i
        for i, column in columns.items()
        if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in column) > len(column)
        and cells[i] not in _ABSENT
    ]
    if numeric:
        return all(_NUMBER.fullmatch(cells[i]) for i in numeric)
    return 2 * len(recurs) > len(columns)


def data_rows(blocks: Iterator[Block], layout: Layout, notes: list[str]) -> Iterator[Block]:
    """Yield the blocks without empty rows, repeats of the header, and a last row of totals."""
    n_copies = n_empty = 0
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        empty = _rows_reading(block, [""] * len(layout.names))
        copies = _rows_reading(block, layout.header[: layout.least_cells]) & layout.has_names
        n_empty, n_copies = n_empty + empty.sum(), n_copies + copies.sum()
        block = block.where(~(empty | copies))
        if following is None:
            block = _without_totals(block, notes)
        if len(block.lines):
            yield block
    if n_empty:
        notes.append(f"Left out: {counted(n_empty, 'row')} of empty cells.")
    if n_copies:
        notes.append(f"Left out: {counted(n_copies, 'repeat')} of the header.")


def _rows_reading(block: Block, texts: list[str]) -> Mask:
    """Mark the rows whose cells equal ``texts``. The first column usually rules out all."""
    rows = np.ones(len(block.lines), bool)
    for cells, text in zip(block.columns, texts, strict=False):
        rows &= mask_of(pc.equal(_stripped(cells), text))
        if not rows.any():
            break
    return rows


def _stripped(cells: Any) -> Any:
    return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))


def _without_totals(block: Block, notes: list[str]) -> Block:
    if len(block.lines) < 2:
        return block
    for cells in block.columns:
        if word := _stripped(cells[-1:])[0].as_py():
            if _TOTAL.fullmatch(word) and mask_of(pc.equal(_stripped(cells), word)).sum() == 1:
                notes.append(f"Line {block.lines[-1]} ({word!r}) is taken for totals and left out.")
                return block.where(block.lines != block.lines[-1])
            break
    return block
