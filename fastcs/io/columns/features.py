"""Which of a file's columns are features, and the type of each."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.core.wording import option
from fastcs.data.times import UTC_COLUMNS
from fastcs.io.columns.categories import parse_categories
from fastcs.io.columns.cells import (
    NOT_APPLICABLE_SUFFIX,
    Cells,
    check_twins,
    factorize,
    matches,
    parse_each,
)
from fastcs.io.columns.dates import are_day_numbers, parse_dates, parse_times
from fastcs.io.columns.numbers import are_long_codes, parse_numbers, plain_columns
from fastcs.io.names import default_name
from fastcs.io.source import Block, Source
from fastcs.kernels.common.arrays import Floats

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "key", "no", "nr", "number", "index", "ref", "row", "#"}
_MANY_COLUMNS, _FEW_ROWS = 500, 5_000  # such a file is quicker to parse as one column
_WORD = re.compile(r"[^\W\d_]+|#")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FEWEST_ROWS = 20  # with fewer rows, all-distinct values are no sign of an identifier


def parse_features(source: Source, block: Block, target_at: int | None) -> pd.DataFrame:
    options = source.options
    categorical = source.positions(options.categorical, "categorical")
    numeric = source.positions(options.numeric, "numeric")
    if both := categorical & numeric:
        raise InputError(f"{source.names[min(both)]!r} is named as both categorical and numeric.")
    target = None if target_at is None else source.names[target_at]
    copies = {i for places in source.twins.values() for i in places[1:]}
    skipped = source.ignored | copies | {target_at, *source.twins.get(target or "", ())}
    unused = {*source.unused, source.weight}
    positions = [
        i
        for i, name in enumerate(source.names)
        if i not in skipped
        and (name not in unused or i in categorical | numeric)
        and not Cells(source, block, i).is_spare
    ]
    check_twins(source, block, {*positions})
    plain: dict[int, Floats] = {}
    if len(positions) >= _MANY_COLUMNS and len(block.lines) < _FEW_ROWS and not source.stores_types:
        plain = plain_columns(source, block, [i for i in positions if i not in categorical])

    def parse(i: int) -> Any:
        cells = Cells(source, block, i)
        if i in categorical:
            return parse_categories(cells, verbatim=True)
        if i in numeric:
            return parse_numbers(cells, required=True)
        return _infer(cells, plain.get(i))

    columns = {
        source.names[i]: values for i, values in parse_each(source, parse, positions).items()
    }
    source.identifiers = identifiers = [name for name, values in columns.items() if values is None]
    note = (
        f"Left out, since it looks like an identifier: {listing(identifiers)}. "
        f"{option('categorical')} or {option('numeric')} keeps it."
    )
    if len(identifiers) == len(columns):
        reason = (
            note
            if identifiers
            else f"If it has more columns, use {option('separator')} to split them."
        )
        raise InputError(
            f"{source.path.name} ({source.form}) has no column to learn from. {reason}"
        )
    if identifiers:
        source.note(note)
    kept = {name: values for name, values in columns.items() if values is not None}
    if source.has_not_applicable:
        kept |= _not_applicable(source, block, [i for i in positions if i not in categorical])
    return frame_of(kept, source.zoned & kept.keys())


def frame_of(columns: dict[str, Any], zoned: Iterable[str]) -> pd.DataFrame:
    """Build a DataFrame. Many numeric columns go in as one array, which is much faster."""
    names = [
        n
        for n, values in columns.items()
        if isinstance(values, np.ndarray) and values.dtype == float
    ]
    if len(names) < _MANY_COLUMNS:
        frame = pd.DataFrame(columns, copy=True)  # Arrow's memory is read-only
    else:
        numbers = pd.DataFrame(
            np.array([columns[name] for name in names]).T, None, names, copy=False
        )
        others = pd.DataFrame(
            {name: columns[name] for name in columns.keys() - names}, numbers.index
        )
        frame = pd.concat([numbers, others], axis=1)[list(columns)]
    if names := sorted(zoned):
        frame.attrs[UTC_COLUMNS] = names
    return frame


def _not_applicable(source: Source, block: Block, positions: list[int]) -> dict[str, Any]:
    """Return an indicator column for each numeric or date column that has C5.0's N/A."""
    columns = {}
    for cells in (Cells(source, block, i) for i in positions):
        is_quantity = cells.declared and not cells.declared.has_categories
        if is_quantity and np.asarray(cells.not_applicable).any():
            columns[cells.name + NOT_APPLICABLE_SUFFIX] = cells.not_applicable
    if columns:
        source.note(f"Added, to tell N/A from a missing value: {listing(columns)}.")
    return columns


def _infer(cells: Cells, plain: Floats | None) -> Any:
    """Parse a column as the type that it seems to have. Return None for an identifier.

    ``plain`` holds the column's numbers if `plain_columns` has parsed them already.
    """
    source, declared = cells.source, cells.declared
    is_listed = declared is not None and bool(declared.categories or source.stores_types)
    may_identify = source.may_hold_identifiers and not is_listed
    if may_identify and _is_named_identifier(cells):
        return None
    kind = "date" if cells.stores_dates else declared.kind if declared else None
    if kind == "number" or (kind is None and not _are_stored_codes(cells)):
        if plain is not None:
            return None if may_identify and _counts_rows(cells, plain) else plain
        numbers = parse_numbers(cells, required=kind == "number")
        if numbers is not None and are_long_codes(cells, numbers):
            source.note(
                f"{cells.name!r} has whole numbers that are too long to stay apart as numbers, so "
                f"it is read as codes. {option('numeric')} overrides this."
            )
        elif numbers is not None:
            if may_identify and _counts_rows(cells, numbers):
                return None
            if kind is None and _has_leading_zeros(cells):
                cells.source.note(
                    f"{cells.name!r} has leading zeros and is read as numbers. "
                    f"If they are codes, pass {option('categorical', [cells.name])}."
                )
            if kind is None and "date" in _words(cells.name) and are_day_numbers(cells):
                source.note(
                    f"{cells.name!r} is read as numbers. If they are a spreadsheet's numbers of "
                    "days, format the column as dates there."
                )
            return numbers
    if kind in (None, "date") and (dates := parse_dates(cells, required=bool(kind))) is not None:
        return dates
    if kind in (None, "time") and (times := parse_times(cells, required=bool(kind))) is not None:
        return times
    n_known, n_distinct = _variety(cells)
    if may_identify and n_known >= _FEWEST_ROWS and n_distinct >= 0.9 * n_known:
        return None
    return parse_categories(cells, verbatim=False)


def _variety(cells: Cells) -> tuple[int, int]:
    return pc.count(cells.text).as_py(), pc.count_distinct(cells.text).as_py()


def _has_leading_zeros(cells: Cells) -> bool:
    return not cells.stores_numbers and matches(cells.text[:1000], r"^0\d+$").any().item()


def _are_stored_codes(cells: Cells) -> bool:
    """Whether a typed format, such as Parquet, stores digits like 007 as text on purpose."""
    return cells.source.stores_types and _has_leading_zeros(cells)


def _words(name: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", name).lower())


def is_named_like_id(name: str) -> bool:
    """Whether a column's name is like loan_id, LoanID or 'Unnamed: 0'."""
    words = _words(name)
    return bool(words) and (words[0] in ("id", "unnamed") or words[-1] in _IDENTIFIER_WORDS)


def repeated_identifiers(source: Source, block: Block) -> dict[str, pd.Categorical]:
    """Return those of the columns left out as identifiers in which many values repeat."""
    found = {}
    for name in source.identifiers:
        cells = Cells(source, block, source.names.index(name))
        n_known, n_distinct = _variety(cells)
        if n_distinct <= 0.8 * n_known:
            codes = factorize(cells.text)[1]
            found[name] = pd.Categorical.from_codes(codes, pd.RangeIndex(n_distinct))
    return found


def _is_named_identifier(cells: Cells) -> bool:
    """Whether a column is named like an id, has few values that repeat, and has no fractions."""
    if not is_named_like_id(cells.name):
        return False
    n_known, n_distinct = _variety(cells)
    share = 0.5 if "id" in _words(cells.name) and n_known >= _FEWEST_ROWS else 0.98
    has_fractions = matches(cells.text, r"^-?\d*[.,]\d*[1-9]\d*$").mean() > 0.5
    return n_known > 2 and n_distinct >= share * n_known and not has_fractions


def _counts_rows(cells: Cells, numbers: Floats) -> bool:
    """Whether a column holds row numbers, or distinct integers as an unnamed first column."""
    is_unnamed_first = cells.name == default_name(0) and cells.position == 0
    if len(numbers) < (_FEWEST_ROWS if cells.position == 0 else 100) or not _are_whole(
        numbers[:100]
    ):
        return False
    steps = np.diff(np.where(np.isinf(numbers), np.nan, numbers))
    if (steps > 0).all() and (steps == 1).mean() > 0.8:
        return True
    return is_unnamed_first and _are_whole(numbers) and len(np.unique(numbers)) == len(numbers)


def _are_whole(numbers: Floats) -> bool:
    return bool((np.isfinite(numbers) & (np.floor(numbers) == numbers)).all())
