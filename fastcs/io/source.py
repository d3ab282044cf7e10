"""What every format's reader is given, and what it hands back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fastcs.core.errors import InputError, check_choice, check_number, listing
from fastcs.data.schema import Column

Lines = NDArray[np.int64]
Mask = NDArray[np.bool_]
ColumnKey = str | int  # a name, or a position that counts from 1 (from the end if negative)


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
    expected: Sequence[str] = ()  # names that help to find the header, the separator and the sheet
    numbers_may_be_names: bool = False

    def __post_init__(self) -> None:
        check_choice("header", self.header, (True, False))
        check_choice("--decimal", self.decimal, (".", ",", None))
        check_choice("--dates", self.dates, ("day-first", "month-first", None))
        if not isinstance(self.encoding, str):
            raise InputError(f"--encoding {self.encoding!r} is no known text encoding.")
        if self.header_line is not None:
            check_number("--header-line", self.header_line, 1, whole=True)
            if not self.header:
                raise InputError("--header-line and --no-header contradict each other.")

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
class Source:
    """An open file. All after ``blocks`` is what the format itself says about its columns."""

    path: Path
    form: str  # for the summary: "semicolon-separated", "sheet 'Loans'"
    names: list[str]
    blocks: Iterator[Block]
    notes: list[str] = field(default_factory=list)  # grows as the blocks are read
    has_names: bool = True
    stores_types: bool = False  # in binary, so that it has rows but no lines
    declared: dict[str, Column] = field(default_factory=dict)  # no categories: any may occur
    target: str | None = None
    weight: str | None = None
    unused: list[str] = field(default_factory=list)
    may_hold_identifiers: bool = True
    usual_decimal: str | None = "."  # what 1.234 has where nothing else tells
    may_group_with_points: bool = False  # so that to assume the usual is a guess
    dates: str | None = None
    costs: dict[tuple[str, str], float] | None = None  # by (true, predicted)
    test: Path | None = None
    n_unseen: int = 0  # last columns that a user does not see, and so does not count

    @property
    def unit(self) -> str:
        return "row" if self.stores_types else "line"

    def position(self, key: ColumnKey, flag: str) -> int:
        """Where the column is that a user names with ``flag``."""
        found = positions_of(key, self.names) if isinstance(key, str) else []
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{flag} {key!r} fits columns {listing(i + 1 for i in found)} of {self.path.name}. "
                "Give its position."
            )
        width = len(self.names) - self.n_unseen
        number = {"first": "1", "last": "-1"}.get(str(key), str(key))
        if re.fullmatch(r"-?[0-9]{1,9}", number) and 0 < abs(int(number)) <= width:
            return int(number) - 1 if int(number) > 0 else width + int(number)
        raise InputError(
            f"{flag} {key!r} is no column of {self.path.name} ({self.form}). Give a position from "
            f"1 to {width} or one of {listing(self.names[:width], 30)}."
        )

    def positions(self, keys: Iterable[ColumnKey], flag: str) -> set[int]:
        """As ``position``. A key that is no name itself may list several, with commas."""
        return {
            self.position(part, flag)
            for key in keys
            for part in (
                key.split(",")
                if isinstance(key, str) and not positions_of(key, self.names)
                else [key]
            )
        }


def fold(text: str) -> str:
    """``text`` without what people vary as they type: case, spaces, Unicode form, a full stop."""
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".") or folded


def fold_name(name: str) -> str:
    return re.sub(r"(?<=\w)[_-](?=[^\W\d])|_", "", fold(name))


def positions_of(name: str, names: Sequence[str]) -> list[int]:
    """The columns of exactly this name, or else those that differ only in spelling."""
    exact = [i for i, other in enumerate(names) if other == name]
    return exact or [i for i, other in enumerate(names) if fold_name(other) == fold_name(name)]


def default_name(position: int) -> str:
    return f"column{position + 1}"


def repeated(names: Iterable[str]) -> list[str]:
    index = pd.Index(list(names))
    return index[index.duplicated()].unique().tolist()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def excerpt(text: object) -> str:
    """A cell or a line for a message."""
    shown = str(text).strip()
    return repr(shown if len(shown) <= 60 else f"{shown[:57]}...")
