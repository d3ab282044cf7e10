"""What a booster has left unlearned in columns of many categories: an effect for each category.

A tree must pay for its choice among thousands of small categories, and so it makes little use of
them. A ridge regression on the trees' held-out scores draws each towards 0 by its size. Its effects
join the model as trees, so that predictions, explanations and SQL know nothing else.
"""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.boost.ensemble import Ensemble
from fastcs.kernels.boost.model import PackedTrees, blank_trees, concatenate
from fastcs.kernels.boost.workspace import BoostRows
from fastcs.kernels.common.arrays import Floats, Ints, Singles
from fastcs.kernels.common.interrupts import stop_if_abandoned
from fastcs.learners.boost_training import Trained, mean_loss

_MANY_CATEGORIES = 9
_PENALTIES = 16, 4, 2, 1  # are tried in turn, while the held-out loss falls
_N_SWEEPS = 3
_STEPS = 12  # a column's effects are rounded to so many on each side of 0


def with_category_effects(
    trained: Trained, sample: BoostRows, table: EncodedTable, n_categories: list[int]
) -> Trained:
    """``trained`` itself, unless the folds show a gain."""
    codes = {
        column: np.fmin(table.source.T[column][table.rows], count).astype(np.int32)
        for column, count in enumerate(n_categories)
        if count >= _MANY_CATEGORIES
    }
    # Where most rows have a category to themselves, as with ids, an effect would be a row's label.
    codes = {at: own for at, own in codes.items() if np.mean(np.bincount(own)[own] > 1) > 0.5}
    if not codes or (scores := trained.held_out) is None:
        return trained
    sizes = [n_categories[column] for column in codes]
    folds = [sample.folds == fold for fold in np.unique(sample.folds)]
    fits = [_Ridge(sample, scores, [*codes.values()], sizes, ~is_held) for is_held in folds]
    best_scores, n_used = scores, 0
    for penalty in _PENALTIES:
        held_out = scores.copy()
        for fit, is_held in zip(fits, folds, strict=True):
            np.copyto(held_out, fit.sweep(penalty), where=is_held)
        if mean_loss(held_out, sample) >= mean_loss(best_scores, sample):
            break
        best_scores, n_used = held_out, n_used + 1
    if not n_used:
        return trained
    whole = _Ridge(sample, scores, [*codes.values()], sizes, np.ones(len(table), bool))
    for penalty in _PENALTIES[:n_used]:
        whole.sweep(penalty)
    trees, gains = [trained.ensemble.packed], trained.gains.copy()
    gains[[*codes]] += whole.gains
    for (column, own), effects in zip(codes.items(), whole.effects, strict=True):
        weights = np.bincount(own, sample.weights, effects.shape[1]).astype(np.float64)
        trees += [_as_tree(column, of_score, weights) for of_score in effects if effects.any()]
    return Trained(Ensemble(trained.ensemble.base, concatenate(trees)), gains, best_scores)


class _Ridge:
    """Newton's steps, a column at a time. The last code of a column stands for missing values."""

    def __init__(
        self, sample: BoostRows, scores: Singles, codes: list[Ints], sizes: list[int], rows: Any
    ) -> None:
        self._scores, self._codes, self._weights = scores.copy(), codes, sample.weights * rows
        classes = np.arange(len(scores)) if len(scores) > 1 else np.array([1])
        self._targets = sample.labels == classes[:, None]
        self.effects = [np.zeros((len(scores), size + 1)) for size in sizes]
        self.gains = np.zeros(len(codes))

    def sweep(self, penalty: float) -> Singles:
        """Go on from the effects so far, and return the scores of all rows."""
        for place in [*range(len(self._codes))] * _N_SWEEPS:
            stop_if_abandoned()
            codes, effects, scores = self._codes[place], self.effects[place], self._scores
            shares = expit(scores) if len(scores) == 1 else softmax(scores, axis=0)
            slopes, curvatures = (
                np.array([np.bincount(codes, row * self._weights, effects.shape[1]) for row in by])
                for by in (self._targets - shares, shares * (1 - shares))
            )
            steps = (slopes - penalty * effects) / (curvatures + penalty)
            steps[:, -1] = 0
            effects += (
                steps := steps.clip(-1, 1) / min(len(scores), 2)
            )  # all classes move at once
            scores += steps.astype(np.float32).take(codes, axis=1)
            self.gains[place] = np.sum(effects**2 * (curvatures + penalty))
        return self._scores


def _as_tree(column: int, effects: Floats, weights: Floats) -> PackedTrees:
    """Each split peels off the categories of one rounded effect. The last leaf has none."""
    unit = np.abs(effects).max() / _STEPS or 1.0
    steps = np.rint(effects / unit)
    groups = [np.flatnonzero(steps == step) for step in np.unique(steps[steps != 0])]
    tree = blank_trees(np.array([2 * len(groups) + 1], np.int32), 0)
    splits, leaves = slice(0, -1, 2), slice(1, None, 2)
    tree.column[splits], tree.missing_side[splits] = column, True
    tree.n_routes[splits] = [len(group) for group in groups]
    tree.value[leaves] = [np.average(effects[group], weights=weights[group]) for group in groups]
    tree.size[leaves] = [weights[group].sum() for group in groups]
    rest = max(weights[steps == 0].sum(), weights.sum() * 1e-9)  # explanations divide by a size
    tree.size[::2] = np.cumsum([rest, *tree.size[leaves][::-1]])[::-1]
    return tree._replace(route_code=np.concatenate([tree.route_code, *groups]).astype(np.int32))
