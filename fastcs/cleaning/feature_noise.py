"""Label noise that depends on the features: in which order rows move, and to which class.

The order is the same at every level, so a row that moves at one level moves at each higher one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from fastcs.core.limits import MAX_NEIGHBOUR_ROWS, check_limit
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import fit_adapted
from fastcs.learners.forest import CostForestClassifier

_STEEPNESS = 4.0  # a row on the boundary has e⁴ = 55 times the odds of a sure one
_DISTANCE_DECIMALS = 6  # distances that differ by rounding alone are a tie


class Flips(NamedTuple):
    rows: Ints  # in the order in which they move
    targets: Ints  # for each of those

    def apply(self, labels: Ints, level: float) -> Ints:
        n_moved = round(level * len(self.rows))
        observed = labels.copy()
        observed[self.rows[:n_moved]] = self.targets[:n_moved]
        return observed


def order_flips(model: str, table: EncodedTable, labels: Ints, draws: Floats) -> Flips:
    """``draws`` has two uniform numbers per row. A class with no rows gains none."""
    present, codes = np.unique(labels, return_inverse=True)
    if len(present) < 2:
        return Flips(labels[:0], labels[:0])
    keys, targets = FEATURE_MODELS[model](table, codes.astype(np.int32), draws)
    rows = np.lexsort((draws[0], keys)).astype(np.int32)
    return Flips(rows, present[targets[rows]])


def _borderline(table: EncodedTable, labels: Ints, draws: Floats) -> tuple[Floats, Ints]:
    n_classes, rows = labels.max() + 1, np.arange(len(labels))
    forest = CostForestClassifier(n_jobs=1, random_state=int(draws[1, 0] * 2**31))
    held_out = fit_adapted(forest, table, labels, np.arange(n_classes)).model.oob_proba_
    others = held_out.copy()
    others[rows, labels] = -1
    is_likeliest = others == others.max(axis=1, keepdims=True)
    choice = np.floor(draws[1] * is_likeliest.sum(axis=1))  # any one, where several tie
    targets = (is_likeliest.cumsum(axis=1) > choice[:, None]).argmax(axis=1)
    margins = held_out[rows, labels] - others[rows, targets]
    # Sorting exponential draws ÷ odds samples without replacement (Efraimidis and Spirakis 2006).
    return -np.log1p(-draws[0]) * np.exp(_STEEPNESS * margins), targets


def _neighbour(table: EncodedTable, labels: Ints, draws: Floats) -> tuple[Floats, Ints]:
    remedy = 'Use a sample, or the model "borderline".'
    check_limit("rows under neighbour noise", len(table), MAX_NEIGHBOUR_ROWS, remedy)
    points = one_hot(table, learn_scaling(table))
    distances, targets = np.empty(len(labels)), np.empty_like(labels)
    for code in range(labels.max() + 1):
        is_own = labels == code
        nearest, distances[is_own] = pairwise_distances_argmin_min(points[is_own], points[~is_own])
        targets[is_own] = labels[~is_own][nearest]
    return distances.round(_DISTANCE_DECIMALS), targets


# Each gives a key per row, the least of which moves first, and the class that the row moves to.
FEATURE_MODELS: dict[str, Callable[[EncodedTable, Ints, Floats], tuple[Floats, Ints]]] = {
    "borderline": _borderline,
    "neighbour": _neighbour,
}
