"""Rows that repeat. A copy vouches for its original, unless the two are held out together."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints

_FEW = 32  # distinct rows, or values of a number, that are categories in all but name
_BEYOND_CHANCE = 10  # times as many equal rows as independent columns would give


def find_copies(table: EncodedTable) -> Ints | None:
    """A code for each row, which its copies share; None if no row is a copy.

    Rows are copies if all their features are equal, and chance does not explain that. Where a few
    categories make equal rows natural, each is a case of its own.
    """
    rows, equal = np.arange(len(table)), np.zeros(len(table), np.int64)
    for cells in table.source.T:  # most rows part from all others within a few columns
        codes, distinct = pd.factorize(cells[table.rows[rows]], use_na_sentinel=False)
        equal, _ = pd.factorize(equal * len(distinct) + codes)
        repeats = np.bincount(equal)[equal] > 1
        rows, equal = rows[repeats], equal[repeats]
        if not len(rows):
            return None
    sizes = np.bincount(equal)[equal]
    if len(table) - len(rows) + len(np.unique(equal)) <= _FEW:
        return None
    is_copy = sizes - 1 > _BEYOND_CHANCE * _expected_equals(table, rows, sizes)
    if not is_copy.any():
        return None
    keys = np.arange(len(table))
    keys[rows[is_copy]] = -1 - equal[is_copy]
    return pd.factorize(keys)[0].astype(np.int32)


def join_groups(first: Ints | None, second: Ints | None) -> Ints | None:
    """The smallest groups that part no group of either. Both hold a code from 0 for each row."""
    if first is None or second is None:
        return second if first is None else first
    n_first = first.max() + 1
    size = n_first + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, n_first + second)), shape=(size, size))
    _, joined = connected_components(links, directed=False)
    return pd.factorize(joined[first])[0].astype(np.int32)


def _expected_equals(table: EncodedTable, rows: np.ndarray, sizes: np.ndarray) -> Floats:
    """How many rows would equal each of ``rows``, were the columns independent."""
    expected = np.full(len(rows), float(len(table)))
    for column, cells in zip(table.schema.columns, table.source.T, strict=True):
        codes, distinct = pd.factorize(cells[table.rows], use_na_sentinel=False)
        counts = np.bincount(codes)[codes[rows]]
        # A measurement is only known to recur if it does so in other rows than these.
        is_measured = column.kind != "category" and len(distinct) > _FEW
        expected *= (counts - is_measured * sizes) / len(table)
    return expected
