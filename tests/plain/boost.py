"""Boosting in float64, on the rows themselves: every cut is tried, and no histogram is made."""

from dataclasses import dataclass
from math import comb, log

import numpy as np
from scipy.special import expit, softmax

LEAST_HESSIAN, SMOOTHING, MAX_VALUE, LEAST_LEVEL_ROWS, CHANCE = 1e-3, 2, 4, 3, 1.5


@dataclass
class Leaf:
    rows: np.ndarray
    low: float
    high: float


def scores(X, y, weights, *, n_estimators, learning_rate, **settings):
    """The training rows' scores. Weights have mean 1."""
    totals = np.bincount(y, weights)
    n_classes, logs = len(totals), np.log(totals)
    targets = np.eye(n_classes)[y][:, -1 if n_classes == 2 else 0 :]
    result = np.tile(np.diff(logs) if n_classes == 2 else logs - logs.mean(), (len(y), 1))
    for _ in range(n_estimators):
        shares = expit(result) if n_classes == 2 else softmax(result, axis=1)
        factor = 1 if n_classes == 2 else n_classes / (n_classes - 1)
        for k, (share, target) in enumerate(zip(shares.T, targets.T, strict=True)):
            gradients, hessians = weights * (share - target), factor * weights * share * (1 - share)
            tree = Grower(X, weights, gradients, hessians, **settings)
            for leaf in tree.leaves(MAX_VALUE / learning_rate):
                result[leaf.rows, k] += learning_rate * tree.step(leaf.rows, leaf)
    return result


@dataclass
class Grower:
    X: np.ndarray
    weights: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray
    max_leaves: int
    min_cases: float
    l2: float
    categorical_features: list
    monotone: dict

    def leaves(self, bound):
        leaves = [Leaf(np.ones(len(self.X), bool), -bound, bound)]
        while len(leaves) < self.max_leaves:
            splits = [(*split, i) for i, leaf in enumerate(leaves) for split in self.splits(leaf)]
            splits = [split for split in splits if split[0][0] > 0]
            if not splits:
                break
            _, first, direction, i = max(splits, key=lambda split: split[0])
            leaf = leaves.pop(i)
            sides = [Leaf(rows, leaf.low, leaf.high) for rows in (first, leaf.rows & ~first)]
            if direction:
                lower, upper = sides[::direction]
                lower.high = upper.low = np.mean([self.step(side.rows, leaf) for side in sides])
            leaves += sides
        return leaves

    def step(self, rows, bounds):
        newton = -self.gradients[rows].sum() / (self.hessians[rows].sum() + self.l2)
        return min(max(newton, bounds.low), bounds.high)

    def lowered(self, rows, bounds):
        step, curvature = self.step(rows, bounds), self.hessians[rows].sum() + self.l2
        return -2 * step * self.gradients[rows].sum() - curvature * step**2

    def unpenalised(self, rows):
        return self.gradients[rows].sum() ** 2 / self.hessians[rows].sum()

    def splits(self, leaf):
        size = self.weights[leaf.rows].sum()
        least = max(self.hessians[leaf.rows].sum() * (self.min_cases - 0.5) / size, LEAST_HESSIAN)
        for column, values in enumerate(self.X.T if size >= 2 * self.min_cases else ()):
            direction = self.monotone.get(column, 0)
            offers = self.subsets if column in self.categorical_features else self.cuts
            for first, penalty, most in offers(values, leaf.rows):
                second = leaf.rows & ~first
                if min(self.hessians[first].sum(), self.hessians[second].sum()) < least:
                    continue
                if direction * (self.step(second, leaf) - self.step(first, leaf)) >= 0:
                    gain = self.lowered(first, leaf) + self.lowered(second, leaf) - penalty
                    gain -= self.lowered(leaf.rows, leaf)
                    yield (min(gain, most), gain), first, direction

    def cuts(self, values, rows):
        for value in np.unique(values[~np.isnan(values)]):
            yield rows & (values <= value), 0, np.inf
            yield rows & ~(values > value), 0, np.inf

    def subsets(self, values, rows):
        is_common = (values == values[:, None]).sum(axis=1) >= LEAST_LEVEL_ROWS
        codes = np.where(is_common, values, -1)

        def key(code):
            own = rows & (codes == code)
            return self.gradients[own].sum() / (self.hessians[own].sum() + SMOOTHING)

        order = sorted(set(codes[rows]), key=key)
        dispersion = (self.gradients**2).sum() / self.hessians.sum()
        dispersion *= 1 + abs(self.gradients[rows].sum()) / self.hessians[rows].sum()
        apart = sum(self.unpenalised(rows & (codes == code)) for code in order)
        most = apart - self.unpenalised(rows) - CHANCE * dispersion * (len(order) - 2)
        for count in range(1, len(order)):
            penalty = dispersion * log(comb(len(order), count) / 2)
            yield rows & np.isin(codes, order[:count]), penalty, most
