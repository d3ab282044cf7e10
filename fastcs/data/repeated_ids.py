"""Finding a repeated id, such as a customer's number, whose rows share their label.

A model that has seen the id in training knows the label, so it scores well on a random split and
badly on new customers.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from fastcs.data.copies import find_copies
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints

_FEWEST_IDS = 20  # and no id may have more than a twentieth of the rows
_FEWEST_CHANGES = 10  # of the label from one id to the next
_FEWEST_EXPECTED = 25  # label changes within ids by chance; fewer could be absent by luck
_WITHIN_IDS = 0.4  # the share of those changes that wrong labels can explain
_SCREENED_ROWS = 40  # × √rows: such a sample holds 800 pairs even if each id has only two rows
_TREND_P_VALUE = 0.001


def find_repeated_ids(table: EncodedTable, labels: Ints) -> list[str]:
    """Return the names of the columns that behave like such an id."""
    rows = np.random.default_rng(0).permutation(len(labels))  # the file may be sorted by label
    sample = rows[: int(_SCREENED_ROWS * np.sqrt(len(rows)))]
    candidates = [
        (column, cells)
        for column, source in zip(table.schema.columns, table.source.T, strict=True)
        if _may_be_id((cells := source[table.rows])[sample], labels[sample])
        and _is_id(cells[rows], labels[rows])
    ]
    # Every number of a copied row repeats, which makes none of them an id.
    if candidates and (copies := find_copies(table)) is not None:
        rows = rows[~pd.Series(copies[rows]).duplicated().to_numpy()]
        return [
            column.name
            for column, cells in candidates
            if column.has_categories or _is_id(cells[rows], labels[rows])
        ]
    return [column.name for column, _ in candidates]


def has_trend(cells: pd.Series, labels: Ints) -> bool:
    """Whether classes differ in the ranks of a column's distinct values (Kruskal–Wallis test)."""
    is_first = (cells.notna() & ~cells.duplicated()).to_numpy()
    ranks = cells[is_first].rank().groupby(labels[is_first])
    n_values = is_first.sum()
    spread = (ranks.size() * (ranks.mean() - (n_values + 1) / 2) ** 2).sum()
    statistic = 12 * spread / (n_values * (n_values + 1))
    return bool(chdtrc(ranks.ngroups - 1, statistic) < _TREND_P_VALUE)


def _may_be_id(cells: Floats, labels: Ints) -> bool:
    """A quick and lenient form of `_is_id`, for a sample of the rows."""
    order = cells.argsort(kind="stable")
    is_same, changes = cells[order[1:]] == cells[order[:-1]], np.diff(labels[order]) != 0
    by_chance = _change_rate(labels) * is_same.sum()
    return bool(is_same.any() and changes[is_same].sum() <= 0.7 * by_chance + 3)


def _is_id(cells: Floats, labels: Ints) -> bool:
    """Whether rows of one value share their label, while neighbouring values do not.

    The second condition tells an id from a quantity that predicts the label well.
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    sizes = np.bincount(codes)[codes]
    rows = np.flatnonzero((sizes > 1) & (sizes <= len(cells) / _FEWEST_IDS) & ~np.isnan(cells))
    if len(distinct) < _FEWEST_IDS or len(rows) < len(cells) / 2:
        return False
    rows = rows[cells[rows].argsort(kind="stable")]
    is_same, changes = np.diff(codes[rows]) == 0, np.diff(labels[rows]) != 0
    if changes[~is_same].sum() < _FEWEST_CHANGES:
        return False
    # Each value counts by its rows here, as it does among the changes within values.
    between = np.average(changes[~is_same], weights=sizes[rows[1:]][~is_same] - 1)
    by_chance = _change_rate(labels[rows])
    expected = min(between, by_chance) * is_same.sum()
    return bool(
        between > by_chance / 2
        and expected >= _FEWEST_EXPECTED
        and changes[is_same].sum() < _WITHIN_IDS * expected
    )


def _change_rate(labels: Ints) -> float:
    """Return the probability that two random rows have different labels."""
    return float(1 - ((np.bincount(labels) / len(labels)) ** 2).sum())
