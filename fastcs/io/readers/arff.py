"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError, about, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.data.schema import Column
from fastcs.io.readers.text import Chunk, SplitRow, blocks_of, chunks, regular_block
from fastcs.io.source import Block, Options, Source, counted, excerpt

WEIGHT = "{weight}"  # the column for rows that end in a weight, such as {2.5}
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?:[^,'"][^,]*+)?+)\s*+(,|$)""")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]++")
_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|[^,'"][^,]*+)\s*+(?:,|$)""")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s,'\"}}])%(?=\s*(?:[,}}]|$)))*+")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]++)\s*+(.+)")
_ROW_WEIGHT = re.compile(r"(?<=[^,\s])[,\s]++\{([^{},]*+)\}$")
_USUAL_TIME = r"(( |'T')[Hh]+:mm.*)?"
_JAVA_FIELDS = {"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"}
_JAVA_FIELDS |= {"E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"}
_JAVA_FIELDS |= {"a": "%p", "z": "%Z", "Z": "%z", "X": "%z"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_PLAIN = r"""(?:'[^'"\\,%{}\n]*'|[^'"\\,%{}\n]*)"""  # a value whose quotes need no parsing


def is_arff(first: Chunk) -> bool:
    """Whether a file starts like ARFF. KEEL's suffix ``.dat`` is used by other programs too."""
    return bool(re.search(r"^[ \t]*@(relation|attribute)\s", first.text, re.I | re.M))


def open_arff(path: Path, options: Options) -> Source:
    text = chunks(path, options.encoding)
    source = Source(path, "ARFF", [], iter([]), weight=WEIGHT, n_hidden=1)
    for chunk in text:
        for number, line in chunk.numbered():
            if line.strip().lower().startswith("@data"):
                rest = chunk.from_line(number).text.lstrip()
                return _with_rows(source, chain([Chunk(rest[len("@data") :], number)], text))
            with about(f"{path.name}, line {number}"):
                _declare(source, _uncommented(line))
    raise InputError(f"{path.name} has no @data line, so it is not an ARFF file or it is cut off.")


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
        raise InputError(f"{excerpt(line)} is not a @relation, @attribute or @data line.")


def _declare_attribute(source: Source, text: str) -> None:
    parts = _ATTRIBUTE.fullmatch(text)
    if not parts:
        raise InputError(f"@attribute {excerpt(text)} needs a name and a type.")
    name, kind = _unquoted(parts[1]), parts[2]
    if name in source.declared:
        raise InputError(f"the attribute {name!r} is declared twice.")
    if kind.startswith("{") and kind.endswith("}"):
        values = dict.fromkeys(value.strip() for value in _levels(kind[1:-1]))
        column = Column(name, "category", tuple(filter(None, values)))
    elif re.fullmatch(r"(numeric|real|integer)\s*([\[(].*)?", kind, re.I):  # KEEL adds a range
        column = Column(name)
    elif kind.lower() == "string":
        column = Column(name, "category")
    elif re.match(r"date\b", kind, re.I):
        pattern = _unquoted(kind[4:].strip())
        column = Column(name, "time" if re.fullmatch("H+:mm(:ss)?", pattern) else "date")
        if column.kind == "date" and (format_ := _date_format(name, pattern)):
            source.date_formats[name] = format_
    else:
        raise InputError(
            f"the attribute {name!r} has the type {excerpt(kind)}. fastcs reads numeric, "
            "{a, list}, string and date; a name with spaces needs quotes."
        )
    source.names.append(name)
    source.declared[name] = column
    check_limit("attributes", len(source.names), MAX_COLUMNS, "Select attributes first.")


def _levels(text: str) -> list[str]:
    """Split a nominal attribute's values at commas, or else at spaces, as Weka allows."""
    with suppress(InputError):
        if len(values := _values(text)) > 1:
            return values
    return _words(text) or _values(text)


def _date_format(name: str, pattern: str) -> str | None:
    """Translate a Java date pattern to "day-first", "month-first" or a strptime pattern.

    Return None for a pattern that starts with the year, which needs no help.
    """
    if not pattern or re.fullmatch(rf"yyyy[-/.]M+[-/.]d+{_USUAL_TIME}", pattern):
        return None
    if found := re.fullmatch(rf"(d+([-/.])M+|M+([-/.])d+)[-/.]y+{_USUAL_TIME}", pattern):
        return "day-first" if found[2] else "month-first"

    def code(field: re.Match[str]) -> str:
        if field[0][0] in "'%":
            return (field[0].strip("'") or "'").replace("%", "%%")
        if (found := _JAVA_FIELDS.get(field[0][:4], _JAVA_FIELDS.get(field[0][0]))) is None:
            raise InputError(
                f"the attribute {name!r} has {field[0]!r} in its date pattern {excerpt(pattern)}, "
                "which fastcs does not read. Declare it as string to read it as categories."
            )
        return found

    return re.sub(r"'[^']*'|%|([A-Za-z])\1*", code, pattern)


def _unquoted(value: str) -> str:
    """Remove quotes and escapes. An unquoted ? is missing, and gives an empty string."""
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


def _words(text: str) -> list[str]:
    """Split a line at commas, tabs and spaces, as Weka does. An unclosed quote gives []."""
    words = _WORD.findall(text)
    is_closed = all(word[0] not in "'\"" or re.fullmatch(_QUOTED, word) for word in words)
    return list(map(_unquoted, words)) if is_closed else []


def _with_rows(source: Source, text: Iterator[Chunk]) -> Source:
    if not source.names:
        raise InputError(f"{source.path.name} declares no @attribute before its @data.")
    source.target = source.target or source.names[-1]
    source.blocks = _blocks(source.path, text, list(source.declared.values()))
    source.names.append(WEIGHT)
    return source


def _blocks(path: Path, text: Iterator[Chunk], columns: list[Column]) -> Iterator[Block]:
    """Yield the rows in blocks, with one extra column for the row weights."""
    # The values that a sparse row omits: zero, or the first declared category.
    zeros = [str((*column.categories, 0)[0]) for column in columns]
    needs_quotes = any("?" in column.categories for column in columns)
    for chunk in text:
        if not needs_quotes and (block := _plain_block(chunk, len(columns))):
            yield Block([*block.columns, pa.nulls(len(block.lines), pa.string())], block.lines)
        else:
            yield from blocks_of(_rows(path, chunk, zeros), len(columns) + 1)


def _plain_block(chunk: Chunk, width: int) -> Block | None:
    text = pc.replace_substring_regex(pa.scalar(chunk.text), r"(?m)^[ \t]*(%.*)?", "")
    if not pc.match_substring_regex(text, rf"^(?:{_PLAIN}(?:, *|[ \t]*\n))*$").as_py():
        return None
    return regular_block(chunk._replace(text=text.as_py().replace("'", "")), width)


def _rows(path: Path, chunk: Chunk, zeros: list[str]) -> Iterator[SplitRow]:
    for number, line in chunk.numbered():
        if line := _uncommented(line):
            with about(f"{path.name}, line {number}"):
                row = _row(line, zeros)
            yield number, row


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
            raise InputError(f"{excerpt(text[at:])} is not an attribute's index with a value.")
        row[int(found[1])], at = _unquoted(found[2]), found.end()
    return row


def _dense_values(line: str, width: int) -> list[str]:
    """Split a dense row at commas, or else also at tabs and spaces, as Weka does."""
    with suppress(InputError):
        if len(values := _values(line)) == width:
            return values
    if len(words := _words(line)) == width:
        return words
    raise InputError(
        f"{counted(len(_values(line)), 'value')} for {counted(width, 'attribute')}. "
        "Values stand between commas, and ? is a missing one."
    )
