"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.data.schema import Column
from fastcs.io.source import Block, Options, Source, counted, excerpt
from fastcs.io.text import Passage, Rows, mask_of, passages

WEIGHT = "{weight}"  # the column for rows that end in a weight, such as {2.5}
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?:[^,'"][^,]*+)?+)\s*+(,|$)""")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]++")
_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|[^,'"][^,]*+)\s*+(?:,|$)""")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s,'\"}}])%(?=\s*(?:[,}}]|$)))*+")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]++)\s*+(.+)")
_ROW_WEIGHT = re.compile(r"(?<=[^,\s])[,\s]++\{([^{},]*+)\}$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BLOCK_CELLS = 2_000_000


def is_arff(path: Path, options: Options) -> bool:
    """For ``.dat``, which is KEEL's suffix and many other programs' too."""
    first = next(passages(path, options.encoding), Passage("", 1))
    return bool(re.search(r"^[ \t]*@(relation|attribute)\s", first.text, re.I | re.M))


def open_arff(path: Path, options: Options) -> Source:
    text = passages(path, options.encoding)
    source = Source(path, "ARFF", [], iter([]), weight=WEIGHT, n_unseen=1)
    for passage in text:
        for number, line in passage.numbered():
            if line.strip().lower().startswith("@data"):
                rest = passage.text.split("\n", number - passage.first_line)[-1].lstrip()
                return _with_rows(source, chain([Passage(rest[len("@data") :], number)], text))
            try:
                _declare(source, _uncommented(line))
            except InputError as error:
                raise InputError(f"{path.name}, line {number}: {error}") from None
    raise InputError(f"{path.name} has no @data line, so it is no ARFF file or it is cut off.")


def _uncommented(line: str) -> str:
    if "%" in line and (before := _BEFORE_COMMENT.match(line)):
        line = before[0]
    return line.strip()


def _declare(source: Source, line: str) -> None:
    keyword, rest = [*line.split(None, 1), "", ""][:2]
    keyword = keyword.lower()
    if keyword == "@attribute":
        _declare_attribute(source, rest)
    elif keyword in ("@inputs", "@input", "@outputs", "@output"):
        names = _values(rest)
        if unknown := [name for name in names if name not in source.declared]:
            raise InputError(f"{keyword} names {listing(unknown)}, which no @attribute declares.")
        if keyword.startswith("@input"):
            source.unused = sorted(set(source.names) - set(names), key=source.names.index)
        else:
            source.target = names[0]
    elif keyword not in ("", "@relation"):
        raise InputError(f"{excerpt(line)} is no @relation, @attribute or @data line.")


def _declare_attribute(source: Source, text: str) -> None:
    parts = _ATTRIBUTE.fullmatch(text)
    if not parts:
        raise InputError(f"@attribute {excerpt(text)} needs a name and a type.")
    name, kind = _unquoted(parts[1]), parts[2]
    if name in source.declared:
        raise InputError(f"the attribute {name!r} is declared twice.")
    if kind.startswith("{") and kind.endswith("}"):
        values = dict.fromkeys(value.strip() for value in _values(kind[1:-1]))
        column = Column(name, "category", tuple(filter(None, values)))
    elif re.fullmatch(r"(numeric|real|integer)\s*([\[(].*)?", kind, re.I):  # KEEL adds a range
        column = Column(name)
    elif kind.lower() == "string":
        column = Column(name, "category")
    elif re.match(r"date\b", kind, re.I):
        column = Column(name, "date")
        source.dates = _date_order(name, kind[4:].strip(" \t'\"")) or source.dates
    else:
        raise InputError(
            f"the attribute {name!r} has the type {excerpt(kind)}. fastcs reads numeric, "
            "{a, list}, string and date; a name with spaces needs quotes."
        )
    source.names.append(name)
    source.declared[name] = column
    check_limit("attributes", len(source.names), MAX_COLUMNS, "Select attributes first.")


def _date_order(name: str, pattern: str) -> str | None:
    """What a Java date pattern says of day and month. None where the year comes first."""
    if not pattern or re.match(r"yyyy\W*M+\W*d", pattern):
        return None
    if found := re.match(r"(?:E+\W+)?(d+\W+M+|M+\W+d+)\W+y", pattern):
        return "day-first" if found[1][0] == "d" else "month-first"
    raise InputError(
        f"the attribute {name!r} has the date pattern {excerpt(pattern)}. fastcs reads yyyy-MM-dd, "
        "dd/MM/yyyy, MM/dd/yyyy and the like. Declare it as string to read it as categories."
    )


def _unquoted(value: str) -> str:
    """Empty for a missing value: only in quotes is ? a value of its own."""
    if not value.startswith(("'", '"')):
        return "" if value.strip() == "?" else value.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _values(text: str) -> list[str]:
    values, at = [], 0
    while found := _VALUE.match(text, at):
        values.append(_unquoted(found[1]))
        if not found[2]:
            return values
        at = found.end()
    raise InputError(f"a quote is not closed, or a comma is missing, in {excerpt(text[at:])}.")


def _with_rows(source: Source, text: Iterator[Passage]) -> Source:
    if not source.names:
        raise InputError(f"{source.path.name} declares no @attribute before its @data.")
    source.target = source.target or source.names[-1]
    # What a sparse row leaves unsaid: zero, or the first value declared.
    zeros = [str((*column.categories, 0)[0]) for column in source.declared.values()]
    is_simple = not any("?" in column.categories for column in source.declared.values())
    source.names.append(WEIGHT)
    source.blocks = (
        _block(source.path, rows, len(zeros))
        for passage in text
        for rows in _split(source.path, passage, zeros, is_simple)
    )
    return source


def _split(path: Path, passage: Passage, zeros: list[str], is_simple: bool) -> Iterator[Rows]:
    """Rows, each with one more cell for its weight."""
    lines, numbers = passage.lines()
    lines = pc.utf8_trim_whitespace(lines)
    is_row = mask_of(pc.match_substring_regex(lines, "^[^%]"))
    lines, numbers = lines.filter(is_row), numbers[is_row]
    # Quotes around plain words can simply go, which leaves most files to Arrow alone.
    plain = r"""(?:'[^'"\\,%{}]*'|[^'"\\,%{}]*)"""
    if is_simple and mask_of(pc.match_substring_regex(lines, rf"^{plain}(?:, *{plain})*$")).all():
        bare = pc.binary_join_element_wise(pc.replace_substring(lines, "'", ""), "", ",")
        whole = Rows(pc.split_pattern(bare, ","), numbers)
        if (whole.lengths == len(zeros) + 1).all():
            yield whole
            return
    step = max(_BLOCK_CELLS // len(zeros), 1)
    for start in range(0, len(lines), step):
        rows, part = [], numbers[start : start + step].tolist()
        for number, line in zip(part, lines[start : start + step].to_pylist(), strict=True):
            try:
                rows.append(_row(_uncommented(line), zeros))
            except InputError as error:
                raise InputError(f"{path.name}, line {number}: {error}") from None
        yield Rows.of(rows, part)


def _row(line: str, zeros: list[str]) -> list[str]:
    weight = ""
    if line.endswith("}") and (found := _ROW_WEIGHT.search(line)):
        line, weight = line[: found.start()], found[1]
    if not (line.startswith("{") and line.endswith("}")):
        return [*_dense_values(line, len(zeros)), weight]
    row, text, at = [*zeros, weight], line[1:-1].strip(), 0
    while at < len(text):
        found = _SPARSE_VALUE.match(text, at)
        if not found or int(found[1]) >= len(zeros):
            raise InputError(f"{excerpt(text[at:])} is no attribute's index with a value.")
        row[int(found[1])], at = _unquoted(found[2]), found.end()
    return row


def _dense_values(line: str, width: int) -> list[str]:
    """Between commas, or else as Weka splits a line: at tabs and spaces too."""
    with suppress(InputError):
        if len(values := _values(line)) == width:
            return values
    words = _WORD.findall(line)
    is_closed = all(word[0] not in "'\"" or re.fullmatch(_QUOTED, word) for word in words)
    return list(map(_unquoted, words)) if len(words) == width and is_closed else _values(line)


def _block(path: Path, rows: Rows, width: int) -> Block:
    lengths = rows.lengths - 1
    for i in np.flatnonzero(lengths != width)[:1]:
        raise InputError(
            f"{path.name}, line {rows.lines[i]}: {counted(lengths[i], 'value')} for "
            f"{counted(width, 'attribute')}. Values stand between commas, and ? is a missing one."
        )
    return rows.block(width + 1)
