"""C4.5's and C5.0's data sets: ``stem.names`` with ``.data``, and perhaps ``.test``, ``.costs``."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.io import c5_grammar
from fastcs.io.delimited import open_delimited
from fastcs.io.source import Block, Options, Source, counted
from fastcs.io.text import Passage, Rows, mask_of, passages

Parsed = TypeVar("Parsed")


def sibling(path: Path, suffix: str) -> Path | None:
    """The file of the same stem with ``suffix``, in either case, if there is one."""
    candidates = (path.with_suffix(spelling) for spelling in (suffix, suffix.upper()))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def open_c5(path: Path, options: Options) -> Source:
    """``path`` holds rows: it is the ``.data``, ``.test`` or ``.cases`` file."""
    names_path = sibling(path, ".names")
    if names_path is None:
        return open_delimited(path, options)
    names = parse_file(names_path, options, c5_grammar.schema_in)
    if names is None:
        source = open_delimited(path, options)
        source.notes.append(f"{names_path.name} is taken for prose: it declares no columns.")
        return source
    blocks = _blocks(path, passages(path, options.encoding), names)
    source = Source(path, f"C5.0, by {names_path.name}", list(names.columns), blocks)
    source.declared, source.target, source.unused = names.columns, names.target, names.unused
    source.may_hold_identifiers = False  # its owner declares those as label or ignore
    weight = names.columns.get(c5_grammar.CASE_WEIGHT)
    source.weight = weight.name if weight and weight.kind == "number" else None
    source.test = sibling(path, ".test") if path.suffix.lower() == ".data" else None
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
    text = "".join(passage.text for passage in passages(path, options.encoding))
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{path.name}, {error}") from None


def _blocks(path: Path, text: Iterator[Passage], names: c5_grammar.Names) -> Iterator[Block]:
    width = len(names.columns)
    class_is_last = list(names.columns)[-1] == names.target
    for passage in text:
        rows = _split(passage, text, width)
        lengths = rows.lengths
        # Cases that await a prediction may all lack their class.
        expected = width - 1 if class_is_last and (lengths == width - 1).all() else width
        for i in np.flatnonzero(lengths != expected)[:1]:
            raise InputError(
                f"{path.name}, line {rows.lines[i]}: {counted(lengths[i], 'value')}, but the "
                f".names file declares {width}. Values stand between commas; ? is a missing one."
            )
        yield rows.block(width)


def _split(passage: Passage, rest: Iterator[Passage], width: int) -> Rows:
    lines, numbers = passage.lines()
    if "|" in passage.text:
        lines = pc.replace_substring_regex(lines, r"\|.*", "")
    lines = pc.utf8_trim_whitespace(lines)
    if "\\" in passage.text or mask_of(pc.match_substring_regex(lines, r",$|\.\s")).any():
        return _split_by_grammar(passage, rest, width)
    lines = pc.replace_substring_regex(lines, r"\s\s+|\t", " ")
    lines = pc.if_else(pc.ends_with(lines, "."), pc.utf8_slice_codeunits(lines, 0, -1), lines)
    return Rows(pc.split_pattern(lines, ","), numbers).where(mask_of(pc.not_equal(lines, "")))


def _split_by_grammar(first: Passage, rest: Iterator[Passage], width: int) -> Rows:
    """The slow way, for escapes and for rows that carry on over a line break."""
    rows, starts = [], []
    row: list[str] = []
    item = ""
    passage: Passage | None = first
    while passage:
        for line, text, end in c5_grammar.tokens(passage.text[:-1], passage.first_line):
            item += text
            if end == ":":  # an ordinary character in rows
                item += end
                continue
            value, item = " ".join(item.split()), ""
            if end == "\n" and not value and len(row) < width:
                continue
            starts += [] if row else [line]
            row += [value] if value or end != "\n" else []
            if end != ",":
                rows.append(row)
                row = []
        passage = next(rest, None) if row else None
    return Rows.of([*rows, row] if row else rows, starts)
