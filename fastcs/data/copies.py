"""Duplicated rows. A copy in the training rows leaks its label to a copy in the test rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints

_FEW_VALUES = 32  # a column, or a whole table, with no more distinct values counts as categorical
_BEYOND_CHANCE = 10  # a row's equals must outnumber those expected by chance this many times
_MOST_REPEATS = 10  # of a whole table; larger sets of equal rows come from related categories
_NEGLIGIBLE = 1e-3  # chance ties in a whole table
_NEIGHBOURS = 64  # the values on each side from which a number's density and rounding are estimated


def find_copies(table: EncodedTable) -> Ints | None:
    """Return a code for each row, which its copies share, or None if no row is a copy.

    Rows are copies if all their features are equal and chance does not explain that. Equal rows
    that arise naturally, from a few categories or from rounding, are separate cases.
    """
    rows, tie = _tied_rows(table)
    n_distinct_rows = len(table) - len(rows) + len(pd.unique(tie))
    if not len(rows) or n_distinct_rows <= _FEW_VALUES:
        return None
    sizes = np.ones(len(table), np.int64)
    sizes[rows] = np.bincount(tie)[tie]
    expected = _expected_equals(table, sizes, n_distinct_rows)
    is_copy = (sizes - 1 > _BEYOND_CHANCE * expected) & (expected < 1)
    # A table that was written out twice lacks the rows that chance would leave without an equal.
    lacks_single_rows = np.exp(-expected).sum() > _BEYOND_CHANCE * (len(table) - len(rows) + 3)
    if lacks_single_rows and np.median(np.unique(tie, return_counts=True)[1]) <= _MOST_REPEATS:
        is_copy = sizes > 1
    # Among many rows, some tie although each was unlikely to. So the count must be unlikely too.
    rates = expected[expected < 1]
    by_chance = pdtrc(np.floor(_BEYOND_CHANCE * rates), rates).sum()  # Poisson's upper tail
    if is_copy.sum() <= 2 * by_chance + 8 * np.sqrt(by_chance):
        return None
    keys = np.arange(len(table))
    keys[rows] = np.where(is_copy[rows], -1 - tie, rows)
    return pd.factorize(keys)[0].astype(np.int32)


def join_groups(first: Ints | None, second: Ints | None) -> Ints | None:
    """Merge two groupings, each a code from 0 per row, so that no group of either is split."""
    if first is None or second is None:
        return second if first is None else first
    n_first = first.max() + 1
    size = n_first + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, n_first + second)), shape=(size, size))
    _, joined = connected_components(links, directed=False)
    return pd.factorize(joined[first])[0].astype(np.int32)


def _tied_rows(table: EncodedTable) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows that equal another in every column, and a code that equal rows share."""
    rows, tie = np.arange(len(table)), np.zeros(len(table), np.intp)
    for cells in table.source.T:  # most rows differ from all others within a few columns
        codes, distinct = pd.factorize(cells[table.rows[rows]], use_na_sentinel=False)
        tie = pd.factorize(tie * len(distinct) + codes)[0] if tie.any() else codes
        is_tied = np.bincount(tie)[tie] > 1
        if not is_tied.all():
            rows, tie = rows[is_tied], tie[is_tied]
        if not len(rows):
            break
    return rows, tie


def _expected_equals(table: EncodedTable, sizes: NDArray[np.int64], n_distinct_rows: int) -> Floats:
    """Return how many other rows would equal each row if the columns were independent.

    ``sizes`` holds the number of rows that do equal each, itself included.
    """
    n_rows = len(table)
    expected = np.full(n_rows, float(n_rows))
    pattern, n_patterns = np.zeros(n_rows, np.intp), 1
    for column, cells in zip(table.schema.columns, table.source.T, strict=True):
        codes, distinct = pd.factorize(cells[table.rows], use_na_sentinel=False)
        pattern, patterns = pd.factorize(pattern * len(distinct) + codes)
        # Skip a column that earlier ones determine in many rows, as age does a year of birth.
        if len(patterns) == n_patterns < n_rows - _FEW_VALUES:
            continue
        n_patterns, counts = len(patterns), np.bincount(codes)
        if column.kind == "category" or len(distinct) <= _FEW_VALUES:
            expected *= counts[codes] / n_rows
        else:
            # A row's own copies are no evidence that its number recurs by chance.
            expected *= np.maximum(counts[codes] - sizes, _chance_counts(distinct, counts)[codes])
            expected /= n_rows
        if expected.sum() < _NEGLIGIBLE or n_patterns == n_distinct_rows < n_rows - _FEW_VALUES:
            break  # no further column would change the result
    return expected


def _chance_counts(values: Floats, counts: NDArray[np.intp]) -> Floats:
    """Return the rows that each distinct number would have, given its density and rounding."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    ordered, cumulative = values[order] / 2, np.r_[0, counts[order].cumsum()]  # halved: no overflow
    step = minimum_filter1d(np.diff(ordered, append=np.inf), 2 * _NEIGHBOURS + 1)
    # The window of the density is narrower, so that a long tail does not thin it.
    at, reach = np.arange(len(order)), _NEIGHBOURS // 8
    first, last = np.maximum(at - reach, 0), np.minimum(at + reach, len(order) - 1)
    result = counts.astype(np.float64)  # which a missing value keeps
    share = step / (ordered[last] - ordered[first] + step)
    result[order] = (cumulative[last + 1] - cumulative[first]) * share
    # A value that many rows have, such as 0, is like a category.
    return np.where(counts > max(counts.sum() / _FEW_VALUES, _BEYOND_CHANCE), counts, result)
