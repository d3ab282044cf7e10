"""C4.5's and C5.0's data sets: ``stem.names`` with ``.data``, and perhaps ``.test``, ``.costs``."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.io.readers import c5_grammar
from fastcs.io.readers.compression import OPENERS, check_size, format_suffix, is_compressed
from fastcs.io.readers.delimited import open_delimited
from fastcs.io.readers.text import Chunk, SplitRow, blocks_of, chunks, regular_block
from fastcs.io.source import Block, Options, Source, counted

Parsed = TypeVar("Parsed")


def sibling(path: Path, suffix: str) -> Path | None:
    """Find the file with the same stem and ``suffix``, in either case and perhaps compressed."""
    plain = path.with_suffix("") if is_compressed(path) else path
    endings = [case + packing for packing in ("", *OPENERS) for case in (suffix, suffix.upper())]
    return next(filter(Path.is_file, map(plain.with_suffix, endings)), None)


def open_c5(path: Path, options: Options) -> Source:
    """Open a ``.data``, ``.test`` or ``.cases`` file, by the ``.names`` file beside it."""
    names_path = sibling(path, ".names")
    if names_path is None:
        return open_delimited(path, options)
    names = parse_file(names_path, options, c5_grammar.schema_in)
    if names is None:
        source = open_delimited(path, options)
        source.notes.append(f"{names_path.name} is taken for prose: it declares no columns.")
        return source
    blocks = _blocks(path, chunks(path, options.encoding), names)
    source = Source(path, f"C5.0, by {names_path.name}", list(names.columns), blocks)
    source.declared, source.target, source.unused = names.columns, names.target, names.unused
    source.may_hold_identifiers = False  # the .names file declares those as label or ignore
    source.has_not_applicable = True
    weight = names.columns.get(c5_grammar.CASE_WEIGHT)
    source.weight = weight.name if weight and weight.kind == "number" else None
    source.test = sibling(path, ".test") if format_suffix(path) == ".data" else None
    if costs_path := sibling(path, ".costs"):
        source.costs = parse_file(costs_path, options, c5_grammar.parse_costs)
        if not source.costs:
            source.notes.append(f"{costs_path.name} has no costs.")
        classes = names.columns[names.target].categories
        named = dict.fromkeys(label for pair in source.costs for label in pair)
        if classes and (unknown := [label for label in named if label not in classes]):
            raise InputError(
                f"{costs_path.name} names {listing(unknown)}, but the classes are "
                f"{listing(classes, 30)}."
            )
    return source


def parse_file(path: Path, options: Options, parse: Callable[[str], Parsed]) -> Parsed:
    check_size(path)
    text = "".join(chunk.text for chunk in chunks(path, options.encoding))
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{path.name}, {error}") from None


def _blocks(path: Path, text: Iterator[Chunk], names: c5_grammar.Names) -> Iterator[Block]:
    width = len(names.columns)
    # Cases that await a prediction may all lack their class.
    least = max(width - (list(names.columns)[-1] == names.target), 1)
    for chunk in text:
        if block := _plain_block(chunk, width) or _plain_block(chunk, least):
            classes = [pa.nulls(len(block.lines), pa.string())] * (width - len(block.columns))
            yield Block([*block.columns, *classes], block.lines)
            continue
        rows = list(_rows(chunk, text, width))
        expected = least if all(len(row) == least for _, row in rows) else width
        for line, row in rows:
            if len(row) != expected:
                raise InputError(
                    f"{path.name}, line {line}: {counted(len(row), 'value')}, but the .names "
                    f"file declares {width}. Values stand between commas; ? is a missing one."
                )
        yield from blocks_of(rows, width)


def _plain_block(chunk: Chunk, width: int) -> Block | None:
    """Parse a chunk with Arrow if each row is one line without escapes, or return None."""
    text = pc.replace_substring_regex(pa.scalar(chunk.text), r"(?m)[ \t]*(\|.*)?$|^[ \t]+", "")
    if "\\" in chunk.text or pc.match_substring_regex(text, r",\n|\.[ \t]").as_py():
        return None
    text = pc.replace_substring_regex(text, r"[ \t]{2,}|\t", " ").as_py().replace(".\n", "\n")
    return regular_block(chunk._replace(text=text), width)


def _rows(first: Chunk, rest: Iterator[Chunk], width: int) -> Iterator[SplitRow]:
    """Yield the rows of a chunk, reading further chunks if its last row is unfinished."""
    row: list[str] = []
    start = 0
    item = ""
    chunk: Chunk | None = first
    while chunk:
        for line, text, end in c5_grammar.tokens(chunk.text[:-1], chunk.first_line):
            item += text
            if end == ":":  # an ordinary character in rows
                item += end
                continue
            value, item = " ".join(item.split()), ""
            if end == "\n" and not value and len(row) < width:
                continue
            start = start if row else line
            row += [value] if value or end != "\n" else []
            if end != ",":
                yield start, row
                row = []
        chunk = next(rest, None) if row else None
    if row:
        yield start, row
