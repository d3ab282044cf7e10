"""CSV and its kin: cells between commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from fastcs.core.errors import InputError
from fastcs.io.readers.layout import HEAD_ROWS, HeadRow, Layout, data_rows, find_layout, names_found
from fastcs.io.readers.text import Chunk, SplitRow, blocks_of, chunks, regular_block
from fastcs.io.source import Block, Options, Source, counted, excerpt

# The first wins a tie: commas and spaces also occur within numbers and text.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_NONE = "\0"  # for a file of one column; no text that gets this far holds it
_HEAD_CHARACTERS = 1_000_000


def open_delimited(path: Path, options: Options) -> Source:
    text = _from_line(chunks(path, options.encoding), options.header_line or 1)
    first = next(text, Chunk("\n", 1))
    announced = re.match(r'"?sep=(.)"?\1*\n', first.text)  # a line that Excel obeys
    if announced:
        first = first.from_line(first.first_line + 1)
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


def _from_line(text: Iterator[Chunk], line: int) -> Iterator[Chunk]:
    parts = (chunk.from_line(line) if chunk.first_line < line else chunk for chunk in text)
    return (chunk for chunk in parts if chunk.text)


def _named_separator(name: str) -> str:
    by_word = {word: separator for separator, word in _SEPARATORS.items()} | {"\\t": "\t"}
    separator = by_word.get(name, name) if isinstance(name, str) else ""
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, 'tab' or 'space', not {name!r}.")
    return separator


def _rows(
    chunk: Chunk, rest: Iterator[Chunk], separator: str, *, strict: bool
) -> Iterator[SplitRow]:
    """The rows of a chunk, and of as many more as it takes to end outside of quotes."""
    lines = deque(chunk.numbered())

    def record(taken: list[str]) -> Iterator[str]:
        """The line in ``taken``, then each further one that the parser asks for."""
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
    """The first rows that are not empty; fewer of them where they are very long."""
    rows: list[HeadRow] = []
    size = 0
    with suppress(csv.Error):  # the wrong separator, or a fault that reading the rows will name
        for line, cells in _rows(chunk, iter([]), separator, strict=False):
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(HeadRow(line, stripped))
                size += len(cells) + sum(map(len, cells))
            if len(rows) == HEAD_ROWS or (size > _HEAD_CHARACTERS and len(rows) > 4):
                break
    return rows


def _find_separator(chunk: Chunk, options: Options) -> str:
    """The one that shows the expected names, and gives the most rows the same number of cells."""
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
        if _suits_arrow(chunk.text, separator) and (
            block := regular_block(chunk, width, separator, quote='"')
        ):
            yield block
            continue
        rows = _rows(chunk, text, separator, strict=True)
        try:
            yield from blocks_of(_table_rows(rows, layout, comments), width)
        except csv.Error as error:
            raise InputError(f"{path.name}, {error}") from None
    if comments:
        notes.append(f"Left out: {counted(len(comments), 'comment line')}, starting with #.")


def _suits_arrow(text: str, separator: str) -> bool:
    """Arrow's parser takes a padded quote for text, and accepts one that the last line opens."""
    last_line = text[text.rstrip("\n").rfind("\n") + 1 :]
    pads_a_quote = ' "' in text and re.search(f'[\\n{re.escape(separator)}] +"', f"\n{text}")
    is_plain = separator not in (" ", _NONE) and separator.isascii()
    return is_plain and not (pads_a_quote or last_line.count('"') % 2)


def _table_rows(
    rows: Iterable[SplitRow], layout: Layout, comments: list[int]
) -> Iterator[SplitRow]:
    """Without blank lines and comments. A row of another width may have shifted, so is refused."""
    width, least = len(layout.names), max(layout.least_cells, 2)
    for line, cells in rows:
        if least <= len(cells) <= width:
            yield line, cells
        elif (text := "".join(cells).strip()).startswith("#") and width > 1:
            comments.append(line)
        elif text and (len(cells) < layout.least_cells or "".join(cells[width:]).strip()):
            remedy = (
                "Put quotes around a cell that holds the separator, or name another with "
                "--separator."
                if len(cells) > width
                else "Delete the line, or give each missing value an empty cell."
            )
            raise csv.Error(
                f"line {line}: {counted(len(cells), 'cell')} "
                f"({excerpt(' | '.join(cells))}) in a table of {counted(width, 'column')}. {remedy}"
            )
        elif text:
            yield line, cells
