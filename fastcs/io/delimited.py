"""CSV and its kin: cells between commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fastcs.core.errors import InputError
from fastcs.io.layout import HEAD_ROWS, Layout, Row, data_rows, find_layout, names_found
from fastcs.io.source import Block, Options, Source, counted, excerpt
from fastcs.io.text import Passage, Rows, mask_of, passages

# The first wins a tie: commas and spaces also occur within numbers and text.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_NONE = "\0"  # for a file of one column; no text that gets this far holds it
_HEAD_CHARACTERS = 1_000_000


def open_delimited(path: Path, options: Options) -> Source:
    text = _from_line(passages(path, options.encoding), options.header_line or 1)
    first = next(text, Passage("\n", 1))
    announced = re.match(r'"?sep=(.)"?\1*\n', first.text)  # a line that Excel obeys
    if announced:
        first = Passage(first.text[announced.end() :] or "\n", first.first_line + 1)
    if options.separator is not None:
        separator = _named_separator(options.separator)
    else:
        separator = announced[1] if announced else _find_separator(first, options)
    notes: list[str] = []
    layout = find_layout(path, _head(first, separator), options, notes)
    body = _from_line(chain([first], text), layout.first_line)
    blocks = data_rows(_blocks(path, body, separator, layout, notes), layout, notes)
    word = _SEPARATORS.get(separator, repr(separator))
    form = "one column" if separator == _NONE else f"{word}-separated"
    source = Source(path, form, layout.names, blocks, notes, layout.has_names)
    source.form += "" if layout.has_names else ", no header"
    source.usual_decimal = None if separator == ";" else "."
    source.may_group_with_points = separator in "\t|"
    return source


def _from_line(text: Iterator[Passage], line: int) -> Iterator[Passage]:
    for passage in text:
        skipped = max(line - passage.first_line, 0)
        if skipped < passage.text.count("\n"):
            yield Passage(passage.text.split("\n", skipped)[-1], passage.first_line + skipped)
            break
    yield from text


def _named_separator(name: str) -> str:
    by_word = {word: separator for separator, word in _SEPARATORS.items()} | {"\\t": "\t"}
    separator = by_word.get(name, name) if isinstance(name, str) else ""
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, 'tab' or 'space', not {name!r}.")
    return separator


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _head(passage: Passage, separator: str) -> list[Row]:
    """The first rows that are not empty; fewer of them where they are very long."""
    reader = _reader((f"{line}\n" for _, line in passage.numbered()), separator)
    rows: list[Row] = []
    line, size = passage.first_line, 0
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(Row(line, stripped))
                size += len(cells) + sum(map(len, cells))
            line = passage.first_line + reader.line_num
            if len(rows) == HEAD_ROWS or (size > _HEAD_CHARACTERS and len(rows) > 4):
                break
    except csv.Error:
        pass  # the wrong separator, or a fault that reading the rows will name
    return rows


def _find_separator(passage: Passage, options: Options) -> str:
    """The one that shows the expected names, and gives the most rows the same number of cells."""
    scores: dict[str, tuple[bool, int, float]] = {}
    for separator in filter(passage.text.__contains__, _SEPARATORS):
        rows = [row.cells for row in _head(passage, separator)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            continue
        count = max(widths.values())
        found = max(names_found(cells, options) if len(cells) > 1 else 0 for cells in rows[:20])
        if found or (2 * count >= len(rows) and (separator != " " or not scores)):
            # Spaces split a name from its neighbours in a title too, so they come last.
            scores[separator] = (separator != " " or count == len(rows), found, count / len(rows))
    lone = [row.cells for row in _head(passage, _NONE)[:20]]
    if len(options.expected) == 1 and any(names_found(cells, options) for cells in lone):
        return max((key for key in scores if scores[key][1]), key=scores.__getitem__, default=_NONE)
    return max(scores, key=scores.__getitem__, default=_NONE)


def _blocks(
    path: Path, text: Iterator[Passage], separator: str, layout: Layout, notes: list[str]
) -> Iterator[Block]:
    n_comments = 0
    for passage in text:
        block = _regular_block(passage, separator, len(layout.names))
        if block is None:
            rows, n_more = _table_rows(path, _split(path, passage, text, separator), layout)
            block, n_comments = rows.block(len(layout.names)), n_comments + n_more
        yield block
    if n_comments:
        notes.append(f"Left out: {counted(n_comments, 'comment line')}, starting with #.")


def _regular_block(passage: Passage, separator: str, width: int) -> Block | None:
    """The quick way. Arrow's parser tells no lines, so each line must be one full row."""
    text = passage.text
    if separator in (" ", _NONE) or not separator.isascii():
        return None
    last_line = text[text.rfind("\n", 0, -1) + 1 :]
    pads_a_quote = ' "' in text and re.search(f'[\\n{re.escape(separator)}] +"', f"\n{text}")
    if last_line.count('"') % 2 or pads_a_quote:
        return None
    content, names = text.encode(), [str(i) for i in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != text.count("\n"):
        return None
    columns = [cells.combine_chunks() for cells in table.columns]
    return Block(columns, np.arange(table.num_rows) + passage.first_line)


def _split(path: Path, passage: Passage, rest: Iterator[Passage], separator: str) -> Rows:
    if '"' in passage.text:
        return _split_quoted(path, passage, rest, separator)
    lines, numbers = passage.lines()
    if separator == " ":
        return Rows(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)), numbers)
    return Rows(pc.split_pattern(lines, separator), numbers)


def _split_quoted(path: Path, passage: Passage, rest: Iterator[Passage], separator: str) -> Rows:
    """The rows of a passage, and of as many more as it takes to end outside of quotes."""
    lines = [f"{line}\n" for _, line in passage.numbered()]

    def supply() -> Iterator[str]:
        yield from lines
        for more in rest:
            start = len(lines)
            lines.extend(f"{line}\n" for _, line in more.numbered())
            yield from islice(lines, start, None)

    reader = _reader(supply(), separator)
    rows, starts, done = [], [], 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 or (cells and cells[-1].endswith("\n")):
                # Read leniently, a quote that is never closed would swallow the rows below it.
                list(_reader(iter(lines[done : reader.line_num]), separator, strict=True))
            rows.append(cells)
            starts.append(passage.first_line + done)
            done = reader.line_num
            if done == len(lines):
                break
    except csv.Error:
        raise InputError(
            f"{path.name}, line {passage.first_line + done}: a quote is not closed, or a cell is "
            f"longer than {csv.field_size_limit():,} characters: {excerpt(lines[done])}"
        ) from None
    return Rows.of(rows, starts)


def _table_rows(path: Path, rows: Rows, layout: Layout) -> tuple[Rows, int]:
    """The rows without blank lines and comments, and the number of those comments."""
    width, lengths = len(layout.names), rows.lengths
    is_odd = (lengths < max(layout.least_cells, 2)) | (lengths > width)
    odd = rows.where(is_odd)
    text = pc.utf8_trim_whitespace(pc.binary_join(odd.cells, ""))
    is_comment = mask_of(pc.starts_with(text, "#")) & (width > 1)
    is_row = ~mask_of(pc.equal(text, "")) & ~is_comment
    _check_widths(path, odd.where(is_row), layout)
    kept = ~is_odd
    kept[is_odd] = is_row
    return rows.where(kept), int(is_comment.sum())


def _check_widths(path: Path, rows: Rows, layout: Layout) -> None:
    """In a row of another width cells may have shifted, so it is refused, not padded or cut."""
    width, lengths = len(layout.names), rows.lengths
    beyond = pc.utf8_trim_whitespace(pc.binary_join(pc.list_slice(rows.cells, width), ""))
    for i in np.flatnonzero((lengths < layout.least_cells) | mask_of(pc.not_equal(beyond, "")))[:1]:
        remedy = (
            "Put quotes around a cell that holds the separator, or name another with --separator."
            if lengths[i] > width
            else "Delete the line, or give each missing value an empty cell."
        )
        raise InputError(
            f"{path.name}, line {rows.lines[i]}: {counted(lengths[i], 'cell')} "
            f"({excerpt(' | '.join(rows.cells[i].as_py()))}) in a table of "
            f"{counted(width, 'column')}. {remedy}"
        )
