"""Khoshgoftaar and Rebours's iterative partitioning filter."""

import numpy as np

from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import held_out_folds
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import fit_adapted
from fastcs.learners.tree import CostTreeClassifier

_N_PARTS = 5
_FEW_ROWS, _QUIET_ROUNDS = 0.01, 3  # it ends once so many rounds in a row remove under that share


def misjudged_by_parts(
    table: EncodedTable, labels: Ints, random: np.random.Generator
) -> tuple[np.ndarray, Floats]:
    """The rows to remove, and the share of the trees that last agreed with each row's label.

    In each round, a tree is fitted to each of five parts, and the rows that most get wrong go.
    """
    is_removed, agreement = np.zeros(len(labels), bool), np.ones(len(labels))
    classes, n_quiet = np.arange(labels.max() + 1), 0
    while n_quiet < _QUIET_ROUNDS and len(rows := np.flatnonzero(~is_removed)):
        left, own = table.take(rows), labels[rows]
        parts = held_out_folds(own, left.groups, _N_PARTS, random)
        trees = (
            fit_adapted(CostTreeClassifier(), left.take(parts == part), own[parts == part], classes)
            for part in np.unique(parts)
        )
        agreement[rows] = np.mean([tree.predictions(left) == own for tree in trees], axis=0)
        is_removed[wrong := rows[agreement[rows] < 0.5]] = True
        n_quiet = n_quiet + 1 if len(wrong) < _FEW_ROWS * len(labels) else 0
    return is_removed, agreement
