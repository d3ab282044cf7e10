"""The options that every reader is given, and the `Source` that it returns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcs.core.errors import InputError, check_choice, check_number, listing
from fastcs.core.limits import MAX_FILE_CELLS, MAX_ROWS, check_limit
from fastcs.core.wording import option
from fastcs.data.schema import Column
from fastcs.io.names import fold_name, positions_of

Lines = NDArray[np.int64]
Mask = NDArray[np.bool_]
ColumnKey = str | int  # a name, or a position that counts from 1 (from the end if negative)
BLOCK_CELLS = 2_000_000
# The options that name a column which describes the rows and is not a feature.
ROW_OPTIONS = ("sample_weight", "groups", "time", "checked")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a file. ``read_table`` documents each field."""

    header: bool = True
    header_line: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    missing: Sequence[str] = ()
    ignore: Sequence[ColumnKey] = ()
    categorical: Sequence[ColumnKey] = ()
    numeric: Sequence[ColumnKey] = ()
    sample_weight: ColumnKey | None = None
    groups: ColumnKey | None = None
    time: ColumnKey | None = None
    checked: ColumnKey | None = None
    expected: Sequence[str] = ()  # names that help to find the header, the separator and the sheet
    extra: Sequence[tuple[str, ColumnKey]] = ()  # a command's options, and the columns they name
    numbers_may_be_names: bool = False

    def __post_init__(self) -> None:
        for name in ("missing", "ignore", "categorical", "numeric"):  # accept a single value
            if isinstance(given := getattr(self, name), str) or not isinstance(given, Iterable):
                given = [] if given is None else [given]
            object.__setattr__(self, name, tuple(given))
        check_choice("header", self.header, (True, False))
        check_choice(option("decimal"), self.decimal, (".", ",", None))
        check_choice(option("dates"), self.dates, ("day-first", "month-first", None))
        if not isinstance(self.encoding, str):
            raise InputError(f"{option('encoding', self.encoding)} is not a known text encoding.")
        if self.header_line is not None:
            check_number(option("header_line"), self.header_line, 1, whole=True)
            if not self.header:
                raise InputError(
                    f"{option('header_line')} and {option('header', False)} contradict each other."
                )

    @cached_property
    def folded_names(self) -> set[str]:
        return set(map(fold_name, self.expected))

    def expecting(self, keys: Iterable[ColumnKey | None]) -> "Options":
        return replace(self, expected=[key for key in keys if isinstance(key, str)])


class Block(NamedTuple):
    """Some rows: an Arrow array per column, and the line on which each row starts."""

    columns: list[Any]
    lines: Lines

    def where(self, kept: Mask) -> "Block":
        if kept.all():
            return self
        mask = pa.array(kept)
        return Block([cells.filter(mask) for cells in self.columns], self.lines[kept])


@dataclass
class Format:
    """A file's number or date format: its decimal mark, or its order of day and month."""

    given: str | None  # by the user
    seen: set[str] = field(default_factory=set)  # in columns that parse only one way
    remembered: str | None = None  # by a model, of its training file


@dataclass
class Source:
    """An open file: its column names, its rows, and what its format says about the columns."""

    path: Path
    form: str  # for the summary: "semicolon-separated", "sheet 'Loans'"
    names: list[str]
    blocks: Iterator[Block]
    notes: list[str] = field(default_factory=list)  # grows as the blocks are read
    has_names: bool = True
    stores_types: bool = False  # in binary, so that it has rows but no lines
    declared: dict[str, Column] = field(default_factory=dict)  # types that the file states
    target: str | None = None
    weight: str | None = None
    unused: list[str] = field(default_factory=list)
    may_hold_identifiers: bool = True
    usual_decimal: str | None = "."  # the mark to assume for 1.234; None if that is ambiguous
    numbers_among_text: dict[int, Any] = field(default_factory=dict)  # by column: a Series by line
    date_formats: dict[str, str] = field(default_factory=dict)  # an order, or as for strptime
    zoned: set[str] = field(default_factory=set)  # dates that had a zone; grows as they are parsed
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)  # for stored codes
    has_not_applicable: bool = False  # N/A is a value of its own, not a missing one
    costs: dict[tuple[str, str], float] | None = None  # by (true, predicted)
    test: Path | None = None
    identifiers: list[str] = field(default_factory=list)  # set by parse_features: left out
    n_hidden: int = 0  # trailing columns that users do not see; negative positions skip them
    n_rows: int = 0  # where the file states it ahead of the rows
    options: Options = field(default_factory=Options)  # set by open_source
    defers_ambiguity: bool = False  # see parse_each

    @cached_property
    def number_format(self) -> Format:
        return Format(self.options.decimal)

    @cached_property
    def date_format(self) -> Format:
        return Format(self.options.dates)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def unit(self) -> str:
        return "row" if self.stores_types else "line"

    @cached_property
    def ignored(self) -> set[int]:
        """The positions of the columns that the user keeps out of the features."""
        return self.positions(self.options.ignore, "ignore").union(*self._row_places.values())

    @cached_property
    def row_columns(self) -> dict[str, int]:
        return {field: places[0] for field, places in self._row_places.items()}

    @cached_property
    def _row_places(self) -> dict[str, list[int]]:
        """The positions for each of ``ROW_OPTIONS``: several, if columns share the given name."""
        left_out, places = self.positions(self.options.ignore, "ignore"), {}
        for name in ROW_OPTIONS:
            if (key := getattr(self.options, name)) is not None:
                found = self._find(key, name)
                places[name] = [i for i in found if i not in left_out] or found[:1]
        return places

    @cached_property
    def twins(self) -> dict[str, list[int]]:
        """The positions of the columns that share a name, by name. Ignored columns do not count."""
        places = defaultdict(list)
        for i, name in enumerate(self.names):
            if i not in self.ignored:
                places[name].append(i)
        groups = [*places.values(), *self._row_places.values()]
        return {self.names[found[0]]: found for found in groups if len(found) > 1}

    def position(self, key: ColumnKey, argument: str) -> int:
        """Find the column that the user gave for the option named ``argument``."""
        found = self._find(key, argument)
        return min(set(found) - self.ignored or found)

    def _find(self, key: ColumnKey, argument: str) -> list[int]:
        found = positions_of(key, self.names) if isinstance(key, str) else []
        if len({self.names[i] for i in found}) > 1:
            raise InputError(
                f"{option(argument, key)} fits columns {listing(i + 1 for i in found)} of "
                f"{self.path.name}. Give its position."
            )
        if found:
            return found
        width = len(self.names) - self.n_hidden
        number = {"first": "1", "last": "-1"}.get(str(key), str(key))
        if re.fullmatch(r"-?[0-9]{1,9}", number) and 0 < abs(int(number)) <= width:
            return [int(number) - 1 if int(number) > 0 else width + int(number)]
        raise InputError(
            f"{option(argument, key)} is not a column of {self.path.name} ({self.form}). Give a "
            f"position from 1 to {width} or one of {listing(self.names[:width], 30)}."
        )

    def positions(self, keys: Iterable[ColumnKey], argument: str) -> set[int]:
        """Find the columns for several keys. One key may list several, separated by commas."""
        return {
            position
            for key in keys
            for part in (
                key.split(",")
                if isinstance(key, str) and not positions_of(key, self.names)
                else [key]
            )
            for position in self._find(part, argument)
        }


def check_table_size(path: Path, n_rows: int, n_columns: int) -> None:
    check_limit(f"rows in {path.name}", n_rows, MAX_ROWS, "Use a sample.")
    check_limit(f"cells in {path.name}", n_rows * n_columns, MAX_FILE_CELLS, "Use a sample.")


def all_rows(source: Source) -> Block:
    blocks, n_rows = [], 0
    check_table_size(source.path, source.n_rows, len(source.names))
    for block in source.blocks:
        blocks.append(block)
        n_rows += len(block.lines)
        check_table_size(source.path, n_rows, len(source.names))
    if not n_rows:
        raise InputError(f"{source.path.name} has no rows of data.")
    if len(blocks) == 1:
        return blocks[0]
    columns = zip(*(block.columns for block in blocks), strict=True)
    lines = np.concatenate([block.lines for block in blocks])
    return Block([pa.chunked_array(parts) for parts in columns], lines)


def mask_of(condition: Any) -> Mask:
    """Convert an Arrow condition to a NumPy mask that is false where it is null."""
    return np.asarray(condition.fill_null(False))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def excerpt(text: object) -> str:
    """Quote a cell or a line for a message, shortened if it is long."""
    shown = str(text).strip()
    return repr(shown if len(shown) <= 60 else f"{shown[:57]}...")
