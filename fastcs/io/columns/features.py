"""Which of a file's columns are features, and the type of each."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.io.columns.categories import parse_categories
from fastcs.io.columns.cells import Cells, matches, parse_each
from fastcs.io.columns.dates import parse_dates
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.names import default_name, repeated
from fastcs.io.source import Block, Source
from fastcs.kernels.common.arrays import Floats

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "key", "no", "nr", "number", "index", "ref", "row"}
_FEWEST_ROWS = 20  # below this, values that are all different say nothing


def parse_features(source: Source, block: Block, target_at: int | None) -> pd.DataFrame:
    options = source.options
    categorical = source.positions(options.categorical, "--categorical")
    numeric = source.positions(options.numeric, "--numeric")
    if both := categorical & numeric:
        raise InputError(f"{source.names[min(both)]!r} is both --categorical and --numeric.")
    skipped = source.positions(options.ignore, "--ignore") | {target_at}
    unused = {*source.unused, source.weight}
    positions = [
        i
        for i, name in enumerate(source.names)
        if i not in skipped
        and (name not in unused or i in categorical | numeric)
        and not Cells(source, block, i).is_spare
    ]
    _check_names_differ(source, [*positions, *([] if target_at is None else [target_at])])

    def parse(i: int) -> Any:
        cells = Cells(source, block, i)
        if i in categorical:
            return parse_categories(cells, verbatim=True)
        return parse_numbers(cells, required=True) if i in numeric else _infer(cells)

    columns = {
        source.names[i]: values for i, values in parse_each(source, parse, positions).items()
    }
    identifiers = [name for name, values in columns.items() if values is None]
    note = (
        f"Left out, since it looks like an identifier: {listing(identifiers)}. "
        "--categorical or --numeric keeps it."
    )
    if len(identifiers) == len(columns):
        reason = (
            note if identifiers else "If there are more, name what parts them with --separator."
        )
        raise InputError(
            f"{source.path.name} ({source.form}) has no column to learn from. {reason}"
        )
    if identifiers:
        source.note(note)
    kept = {name: values for name, values in columns.items() if values is not None}
    return pd.DataFrame(kept, copy=True)  # Arrow's memory is read-only


def _check_names_differ(source: Source, positions: list[int]) -> None:
    for name in repeated(source.names[i] for i in positions)[:1]:
        places = [i + 1 for i in sorted(positions) if source.names[i] == name]
        raise InputError(
            f"Columns {listing(places)} of {source.path.name} are all named {name!r}. Rename "
            "them, or leave out all but one with --ignore and their positions."
        )


def _infer(cells: Cells) -> Any:
    """The values of a column, or None if it looks like an identifier."""
    source, declared = cells.source, cells.declared
    is_listed = bool(declared and declared.categories) or pa.types.is_dictionary(cells.values.type)
    may_identify = source.may_hold_identifiers and not is_listed
    if may_identify and _is_named_identifier(cells):
        return None
    kind = "date" if cells.stores_dates else declared.kind if declared else None
    if kind == "number" or (kind is None and not _are_stored_codes(cells)):
        numbers = parse_numbers(cells, required=kind == "number")
        if numbers is not None:
            if may_identify and _counts_rows(cells, numbers):
                return None
            if kind is None and _has_leading_zeros(cells):
                cells.source.note(
                    f"{cells.name!r} has leading zeros and is read as numbers. "
                    "If they are codes, name it with --categorical."
                )
            return numbers
    if kind in (None, "date") and (dates := parse_dates(cells, required=bool(kind))) is not None:
        return dates
    n_known, n_distinct = _variety(cells)
    if may_identify and n_known >= _FEWEST_ROWS and n_distinct >= 0.9 * n_known:
        return None
    return parse_categories(cells, verbatim=False)


def _variety(cells: Cells) -> tuple[int, int]:
    return pc.count(cells.text).as_py(), pc.count_distinct(cells.text).as_py()


def _has_leading_zeros(cells: Cells) -> bool:
    return not cells.stores_numbers and matches(cells.text[:1000], r"^0\d+$").any().item()


def _are_stored_codes(cells: Cells) -> bool:
    """Parquet has types, so whoever stored 007 as text meant text."""
    return cells.source.stores_types and _has_leading_zeros(cells)


def _is_named_identifier(cells: Cells) -> bool:
    """Named like loan_id, LoanID or 'Unnamed: 0', with few values that repeat and no fractions."""
    words = re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cells.name).lower())
    if not words or (
        words[0] not in ("id", "unnamed") and words[-1] not in {*_IDENTIFIER_WORDS, "#"}
    ):
        return False
    n_known, n_distinct = _variety(cells)
    share = 0.5 if "id" in words and n_known >= _FEWEST_ROWS else 0.98
    has_fractions = matches(cells.text, r"^-?\d*[.,]\d*[1-9]\d*$").mean() > 0.5
    return n_known > 2 and n_distinct >= share * n_known and not has_fractions


def _counts_rows(cells: Cells, numbers: Floats) -> bool:
    """Row numbers; or whole numbers, all different, in a first column that has no name."""
    is_unnamed_first = cells.name == default_name(0) and cells.position == 0
    if (
        len(numbers) < (_FEWEST_ROWS if cells.position == 0 else 100)
        or (numbers[:100] % 1 != 0).any()
    ):
        return False
    steps = np.diff(numbers)
    if (steps > 0).all() and (steps == 1).mean() > 0.8:
        return True
    return is_unnamed_first and (numbers % 1 == 0).all() and len(np.unique(numbers)) == len(numbers)
