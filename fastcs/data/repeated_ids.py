"""Columns that look like a repeated id which settles the label, such as a customer's number.

A model that has met the id knows the label, and so seems able to predict it.
"""

import numpy as np
import pandas as pd

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints

_FEWEST_IDS = 20  # so no id has more than a twentieth of the rows
_FEWEST_CHANGES = 10  # of the label from one id to the next
_FEWEST_EXPECTED = 25  # changes within ids, were the column of no use: fewer may be absent by luck
_SETTLED = 0.4  # the share of those that remain, which wrong labels can explain


def find_repeated_ids(table: EncodedTable, labels: Ints, copies: Ints | None) -> list[str]:
    """The columns' names, those of categories first. ``copies`` is from `find_copies`."""
    rows = np.random.default_rng(0).permutation(len(labels))  # the file may be sorted by label
    # Every number of a copied row repeats, which makes none of them an id.
    originals = rows if copies is None else rows[~pd.Series(copies[rows]).duplicated().to_numpy()]
    found = [
        column
        for column, cells in zip(table.schema.columns, table.values.T, strict=True)
        for used in [rows if column.has_categories else originals]
        if _settles_label(cells[used], labels[used])
    ]
    return [column.name for column in sorted(found, key=lambda c: not c.has_categories)]


def _settles_label(cells: Floats, labels: Ints) -> bool:
    """Whether rows of one value agree, while the next value's say nothing, unlike a quantity's."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    sizes = np.bincount(codes)[codes]
    rows = np.flatnonzero((sizes > 1) & (sizes <= len(cells) / _FEWEST_IDS) & ~np.isnan(cells))
    if len(distinct) < _FEWEST_IDS or len(rows) < len(cells) / 2:
        return False
    rows = rows[cells[rows].argsort(kind="stable")]
    is_same, changes = np.diff(codes[rows]) == 0, np.diff(labels[rows]) != 0
    if changes[~is_same].sum() < _FEWEST_CHANGES:
        return False
    by_chance = 1 - ((np.bincount(labels[rows]) / len(rows)) ** 2).sum()
    between = changes[~is_same].mean()
    expected = min(between, by_chance) * is_same.sum()
    return bool(
        between > by_chance / 2
        and expected >= _FEWEST_EXPECTED
        and changes[is_same].sum() < _SETTLED * expected
    )
