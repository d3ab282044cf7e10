"""What a column holds, where neither the user nor the format says: or that it only names rows."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.io.categories import read_categories
from fastcs.io.cells import Cells, matches
from fastcs.io.dates import read_dates
from fastcs.io.numbers import read_numbers
from fastcs.io.source import default_name
from fastcs.kernels.common.arrays import Floats

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "key", "no", "nr", "number", "index", "ref", "row"}
_FEWEST_ROWS = 20  # below this, values that are all different say nothing


def read_feature(cells: Cells, position: int) -> Any:
    """The values of a column, or None if it looks like an identifier."""
    source = cells.reading.source
    declared = source.declared.get(cells.name)
    is_listed = bool(declared and declared.categories) or pa.types.is_dictionary(cells.values.type)
    may_identify = source.may_hold_identifiers and not is_listed
    if may_identify and _is_named_identifier(cells):
        return None
    kind = "date" if cells.stores_dates else declared.kind if declared else None
    if kind == "number" or (kind is None and not _are_stored_codes(cells)):
        numbers = read_numbers(cells, required=kind == "number")
        if numbers is not None:
            if may_identify and _counts_rows(cells, numbers, position):
                return None
            if kind is None and _has_leading_zeros(cells):
                cells.reading.note(
                    f"{cells.name!r} has leading zeros and is read as numbers. "
                    "If they are codes, name it with --categorical."
                )
            return numbers
    if kind in (None, "date") and (dates := read_dates(cells, required=bool(kind))) is not None:
        return dates
    n_known, n_distinct = _variety(cells)
    if may_identify and n_known >= _FEWEST_ROWS and n_distinct >= 0.9 * n_known:
        return None
    return read_categories(cells, verbatim=False)


def _variety(cells: Cells) -> tuple[int, int]:
    return pc.count(cells.text).as_py(), pc.count_distinct(cells.text).as_py()


def _has_leading_zeros(cells: Cells) -> bool:
    return not cells.stores_numbers and matches(cells.text[:1000], r"^0\d+$").any().item()


def _are_stored_codes(cells: Cells) -> bool:
    """Parquet has types, so whoever stored 007 as text meant text."""
    return cells.reading.source.stores_types and _has_leading_zeros(cells)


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


def _counts_rows(cells: Cells, numbers: Floats, position: int) -> bool:
    """Row numbers; or whole numbers, all different, in a first column that has no name."""
    is_unnamed_first = position == 0 and cells.name == default_name(0)
    if len(numbers) < (_FEWEST_ROWS if position == 0 else 100) or (numbers[:100] % 1 != 0).any():
        return False
    steps = np.diff(numbers)
    if (steps > 0).all() and (steps == 1).mean() > 0.8:
        return True
    return is_unnamed_first and (numbers % 1 == 0).all() and len(np.unique(numbers)) == len(numbers)
