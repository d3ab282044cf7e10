"""A ridge regression on the class indicators, whose leave-one-out scores cost no further fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, input_widths, learn_scaling, one_hot
from fastcs.data.selection import Selection, learn_selection, select
from fastcs.kernels.arrays import Floats, Ints

MAX_INPUTS = 1_000  # solving takes cubic time in them
_BLOCK_ROWS = 8_192  # at a time, so that their one-hot form stays small
_FARTHEST_INPUT = 3.0  # in standard deviations: an outlier would make the line far too sure
_PENALTIES = np.logspace(-1, 4, 16)


class Ridge(NamedTuple):
    selection: Selection
    scaling: Scaling
    coefficients: Floats  # inputs × classes
    intercepts: Floats

    def scores(self, table: EncodedTable) -> Floats:
        scores = np.empty((len(table), len(self.intercepts)))
        for rows, inputs in _blocks(table, self.selection, self.scaling):
            scores[rows] = inputs @ self.coefficients + self.intercepts
        return scores


def fit_ridge(
    table: EncodedTable, labels: Ints, n_classes: int, weights: Floats
) -> tuple[Ridge, Floats] | None:
    """The model and its leave-one-out scores, or None for a table with no or too many inputs."""
    selection = learn_selection(table)
    selected = select(table, selection)
    width = sum(input_widths(selected.schema))
    if not 0 < width <= MAX_INPUTS:
        return None
    scaling, total = learn_scaling(selected, weights), weights.sum()
    shares = np.bincount(labels, weights, n_classes) / total
    targets = np.eye(n_classes) - shares  # by label
    gram, cross, mean = np.zeros((width, width)), np.zeros((width, n_classes)), np.zeros(width)
    for rows, inputs in _blocks(table, selection, scaling):
        weighted = inputs.T * weights[rows]
        gram += weighted @ inputs
        cross += weighted @ targets[labels[rows]]
        mean += weighted.sum(axis=1) / total
    variances, axes = np.linalg.eigh(gram - total * np.outer(mean, mean))
    cross = axes.T @ cross
    inverse = 1 / (variances + _penalty(variances, cross, shares, total))
    coefficients = axes @ (inverse[:, None] * cross)
    held_out = np.empty((len(table), n_classes))
    for rows, inputs in _blocks(table, selection, scaling):
        inputs -= mean
        # Without the intercept's part, which would set each score against the row's own label.
        leverage = (weights[rows] * ((inputs @ axes) ** 2 @ inverse)).clip(max=1 - 1e-9)[:, None]
        held_out[rows] = (inputs @ coefficients - leverage * targets[labels[rows]]) / (1 - leverage)
    return Ridge(selection, scaling, coefficients, shares - mean @ coefficients), held_out + shares


def _penalty(variances: Floats, cross: Floats, shares: Floats, total: float) -> float:
    """The one that generalised cross-validation likes best."""
    inverse = 1 / (variances + _PENALTIES[:, None])
    explained = (inverse * (2 - variances * inverse)) @ (cross**2).sum(axis=1)
    unexplained = total * (1 - shares @ shares) - explained
    freedom = np.maximum(total - 1 - inverse @ variances, 1e-9)
    return float(_PENALTIES[np.argmin(unexplained / freedom**2)])


def _blocks(
    table: EncodedTable, selection: Selection, scaling: Scaling
) -> Iterator[tuple[Ints, Floats]]:
    for start in range(0, len(table), _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, len(table)), dtype=np.int32)
        with np.errstate(over="ignore"):
            inputs = one_hot(select(table.take(rows), selection), scaling)
        yield rows, inputs.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT, out=inputs)
