"""Delimited text, such as CSV: cells between commas, semicolons, tabs, bars or spaces."""

import csv
import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError
from fastcs.core.wording import option
from fastcs.io.readers.layout import HEAD_ROWS, HeadRow, Layout, data_rows, find_layout, names_found
from fastcs.io.readers.text import Chunk, SplitRow, blocks_of, chunks, regular_block
from fastcs.io.source import Block, Options, Source, counted, excerpt

# The first wins a tie: commas and spaces also occur within numbers and text.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_NONE = "\0"  # the separator of a file with one column; text with a NUL is refused earlier
_ROW_NAMES = "row.names"
_WIDE = 5_000  # with so many columns, Arrow's cost for each outweighs its speed
_HEAD_CHARACTERS = 1_000_000


def open_delimited(path: Path, options: Options, text: Iterator[Chunk] | None = None) -> Source:
    """Open a delimited file. A caller that has begun to read it passes its chunks as ``text``."""
    text = _from_line(text or chunks(path, options.encoding), options.header_line or 1)
    first = next(text, Chunk("\n", 1))
    announced = re.match(r'"?sep=(.)"?\1*\n', first.text)  # a line that Excel obeys
    if announced:
        first = first.from_line(first.first_line + 1)
    if options.separator is not None:
        separator = _named_separator(options.separator)
    else:
        separator = announced[1] if announced else _find_separator(first, options)
    notes: list[str] = []
    head = _head(first, separator)
    try:
        layout = find_layout(path, head, options, notes)
    except InputError:  # an unclosed quote may be the real cause
        _check_quotes(path, first, separator, head[-1].last_line if head else sys.maxsize)
        raise
    _check_quotes(path, first, separator, layout.first_line - 1 if layout.has_names else 0)
    if has_row_names := _has_row_names(first, head, layout):
        header, width = ["", *layout.header], len(layout.names) + 1
        layout = Layout([_ROW_NAMES, *layout.names], header, layout.first_line, width)
        if not (_opens_with_quote(first, layout) or head[-1].cells[0].isdigit()):
            notes.append("Each row starts with a name that has no heading. It is left out.")
    body = _from_line(chain([first], text), layout.first_line)
    blocks = data_rows(_blocks(path, body, separator, layout, notes), layout, notes)
    word = _SEPARATORS.get(separator, repr(separator))
    form = "one column" if separator == _NONE else f"{word}-separated"
    source = Source(path, form, layout.names, blocks, notes, layout.has_names)
    source.form += "" if layout.has_names else ", no header"
    source.unused = [_ROW_NAMES] if has_row_names else []
    source.usual_decimal = None if separator in ";\t|" else "."
    return source


def _check_quotes(path: Path, first: Chunk, separator: str, last_line: int) -> None:
    """Refuse an unclosed quote up to ``last_line``, which would swallow the rows below it."""
    top = Chunk(first.text.removesuffix(first.from_line(last_line + 1).text), first.first_line)
    try:
        deque(_rows(top, iter([]), separator, strict=True), maxlen=0)
    except csv.Error as error:
        raise InputError(f"{path.name}, {error}") from None


def _has_row_names(first: Chunk, head: list[HeadRow], layout: Layout) -> bool:
    """Whether each row starts with a row name that has no heading, as R writes them."""
    rows = [row.cells for row in head if row.line >= layout.first_line]
    if not layout.has_names or {len(cells) for cells in rows} != {len(layout.names) + 1}:
        return False
    names = [cells[0] for cells in rows]
    if not any(cells[-1] for cells in rows) or len(set(names) - {""}) < len(names):
        return False
    if _opens_with_quote(first, layout):
        return True
    # Other numbers are more likely amounts, cut in two at a decimal comma.
    numbers = [int(name) for name in names if re.fullmatch(r"-?[0-9]{1,18}", name)]
    return numbers == sorted(numbers) and numbers[:1] in ([], [0], [1])


def _opens_with_quote(first: Chunk, layout: Layout) -> bool:
    return first.from_line(layout.first_line).text.startswith('"')


def _from_line(text: Iterator[Chunk], line: int) -> Iterator[Chunk]:
    parts = (chunk.from_line(line) if chunk.first_line < line else chunk for chunk in text)
    return (chunk for chunk in parts if chunk.text)


def _named_separator(name: str) -> str:
    by_word = {word: separator for separator, word in _SEPARATORS.items()} | {"\\t": "\t"}
    separator = by_word.get(name, name) if isinstance(name, str) else ""
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"{option('separator')} must be one character, 'tab' or 'space', not {name!r}."
        )
    return separator


def _rows(
    chunk: Chunk, rest: Iterator[Chunk], separator: str, *, strict: bool
) -> Iterator[SplitRow]:
    """Yield the rows of a chunk, reading further chunks if it ends inside quotes."""
    lines = deque(chunk.numbered())

    def record(taken: list[str]) -> Iterator[str]:
        """Yield the line in ``taken``, then each further line that the parser asks for."""
        yield taken[0]
        while True:
            if not lines:
                lines.extend(next(rest, Chunk("", 0)).numbered())
            if not lines:
                return
            taken.append(lines.popleft()[1])
            yield taken[-1]

    while lines:
        number, line = lines.popleft()
        if '"' not in line:
            yield number, line.split(None if separator == " " else separator)
            continue
        taken = [line]
        try:
            cells = _unquote(record(taken), separator)
            if strict and (len(taken) > 1 or cells[-1].endswith("\n")):
                # Read leniently, a quote that is never closed would swallow the rows below it.
                _unquote(taken, separator, strict=True)
        except csv.Error:
            raise csv.Error(
                f"line {number}: a quote is not closed, or a cell is longer than "
                f"{csv.field_size_limit():,} characters: {excerpt(line)}"
            ) from None
        yield number, cells


def _unquote(lines: Iterable[str], separator: str, strict: bool = False) -> list[str]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = (f"{line}\n" for line in lines)
    return next(csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict))


def _head(chunk: Chunk, separator: str) -> list[HeadRow]:
    """Return the first rows that are not empty, and fewer of them if they are very long."""
    rows: list[HeadRow] = []
    size = 0
    with suppress(csv.Error):  # the wrong separator, or a fault that reading the rows will name
        for line, cells in _rows(chunk, iter([]), separator, strict=False):
            if any(stripped := list(map(str.strip, cells))):
                text = "".join(cells)
                rows.append(HeadRow(line, line + text.count("\n"), stripped))
                size += len(cells) + len(text)
            if len(rows) == HEAD_ROWS or (size > _HEAD_CHARACTERS and len(rows) > 4):
                break
    return rows


def _find_separator(chunk: Chunk, options: Options) -> str:
    """Choose the separator that reveals the expected names and gives most rows one width."""
    scores: dict[str, tuple[bool, int, float]] = {}
    for separator in filter(chunk.text.__contains__, _SEPARATORS):
        rows = [row.cells for row in _head(chunk, separator)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            continue
        count = max(widths.values())
        found = max(names_found(cells, options) if len(cells) > 1 else 0 for cells in rows[:20])
        if found or (2 * count >= len(rows) and (separator != " " or not scores)):
            # Spaces split a name from its neighbours in a title too, so they come last.
            scores[separator] = (separator != " " or count == len(rows), found, count / len(rows))
    lone = [row.cells for row in _head(chunk, _NONE)[:20]]
    if len(options.expected) == 1 and any(names_found(cells, options) for cells in lone):
        return max((key for key in scores if scores[key][1]), key=scores.__getitem__, default=_NONE)
    return max(scores, key=scores.__getitem__, default=_NONE)


def _blocks(
    path: Path, text: Iterator[Chunk], separator: str, layout: Layout, notes: list[str]
) -> Iterator[Block]:
    width, comments = len(layout.names), list[int]()
    for chunk in text:
        if width < _WIDE and (block := _regular_block(chunk, width, separator)):
            yield block
            continue
        parts = [chunk] if width < _WIDE else chain([chunk], text)
        rows = (row for part in parts for row in _rows(part, text, separator, strict=True))
        try:
            yield from blocks_of(_table_rows(rows, layout, comments), width)
        except csv.Error as error:
            raise InputError(f"{path.name}, {error}") from None
    if comments:
        notes.append(f"Left out: {counted(len(comments), 'comment line')}, starting with #.")


def _regular_block(chunk: Chunk, width: int, separator: str) -> Block | None:
    """Parse a chunk with Arrow. Return None if Arrow might read its quotes differently."""
    text = chunk.text
    if separator in (" ", _NONE) or not separator.isascii():
        return None
    last_line = text[text.rstrip("\n").rfind("\n") + 1 :]
    pads_a_quote = ' "' in text and re.search(f'[\\n{re.escape(separator)}] +"', f"\n{text}")
    if pads_a_quote or last_line.count('"') % 2:
        return None
    block = regular_block(chunk, width, separator, quote='"')
    if block and '"' in text:
        longest = pc.max(pc.utf8_length(pa.concat_arrays(block.columns))).as_py()
        return block if longest <= csv.field_size_limit() else None
    return block


def _table_rows(
    rows: Iterable[SplitRow], layout: Layout, comments: list[int]
) -> Iterator[SplitRow]:
    """Skip blank lines and comments. Refuse a row of the wrong width, as its cells may shift."""
    width, least = len(layout.names), max(layout.least_cells, 2)
    for line, cells in rows:
        if least <= len(cells) <= width:
            yield line, cells
        elif (text := "".join(cells).strip()).startswith("#") and width > 1:
            comments.append(line)
        elif text and (len(cells) < layout.least_cells or "".join(cells[width:]).strip()):
            remedy = (
                "Put quotes around a cell that holds the separator, or use "
                f"{option('separator')} to name another separator."
                if len(cells) > width
                else "Delete the line, or give each missing value an empty cell."
            )
            raise csv.Error(
                f"line {line}: {counted(len(cells), 'cell')} "
                f"({excerpt(' | '.join(cells))}) in a table of {counted(width, 'column')}. {remedy}"
            )
        elif text:
            yield line, cells
