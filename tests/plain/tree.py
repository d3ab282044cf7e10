"""A slow, recursive C5.0-style tree in NumPy, which shares no code with the compiled one.

``values`` is rows × columns, with category codes, and NaN for a missing value. ``n_categories``
is 0 for a numeric column. ``costs`` is a matrix that reads (true class, predicted class).
"""

from dataclasses import dataclass

import numpy as np

from tests.plain.tree_growth import (
    Node,
    grow,
    leaf_of,
    prune_globally,
    prune_locally,
    single_error_of_leaves,
)
from tests.plain.tree_splits import Training, WeightedRows, first_highest, single

TIE = 1e-6


@dataclass
class PlainTree:
    root: Node
    costs: np.ndarray | None = None  # None where the largest share wins
    decides_on_probabilities: bool = False
    class_factors: np.ndarray | None = None  # what instance weighting multiplied each class by

    @property
    def n_leaves(self):
        return len(self.root.leaves())

    def predict(self, values):
        return np.array([self._decision(row) for row in values])

    def predict_proba(self, values):
        probabilities = np.array([self._probabilities(row) for row in values])
        if self.class_factors is not None:
            probabilities /= np.where(self.class_factors > 0, self.class_factors, 1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _probabilities(self, row):
        shares, support = answer(self.root, row)
        return (support * shares + self.root.weights / self.root.size) / (support + 1)

    def _decision(self, row):
        if self.decides_on_probabilities:
            return first_highest(-self._probabilities(row) @ self.costs, TIE)
        shares, _ = answer(self.root, row)
        if self.costs is not None:
            return first_highest(np.where(shares > 0, -shares @ self.costs, -np.inf), TIE)
        if shares[self.root.label] >= shares.max() - TIE:
            return self.root.label
        return first_highest(shares, TIE)


def answer(node, row):
    """The class shares and the support that a row gets from a node that is not empty."""
    own = node.weights / node.size, node.size
    if not node.split:
        return own
    cell = row[node.split.column]
    followed = [
        branch
        for i, branch in enumerate(node.branches)
        if branch.size > 0 and (np.isnan(cell) or node.split.takes(i, cell))
    ]
    if not followed:
        return own
    sizes = [branch.size for branch in followed]
    shares, supports = zip(*(answer(branch, row) for branch in followed), strict=True)
    return np.average(shares, axis=0, weights=sizes), np.average(supports, weights=sizes)


def fit(
    values,
    n_categories,
    ordered,
    labels,
    n_classes,
    *,
    costs=None,
    weights=None,
    cost_method="c5",
    subsets=False,
    min_cases=2,
    confidence=0.25,
    prune=True,
):
    values, labels = np.asarray(values, float), np.asarray(labels)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    costs = scaled_costs(costs, n_classes)
    has_costs = not np.allclose(costs, 1 - np.eye(n_classes), rtol=0, atol=1e-9)
    class_factors = None
    if cost_method == "instance_weight" and (weights * costs.sum(axis=1)[labels]).any():
        class_factors = costs.sum(axis=1)
        weights = weights * class_factors[labels]
    values, labels, weights = values[weights > 0], labels[weights > 0], weights[weights > 0]
    training = Training(
        values,
        list(n_categories),
        list(ordered),
        labels,
        n_classes,
        subsets,
        min_cases,
        confidence,
        cost_factors=np.ones(n_classes),
    )
    c5_costs = costs if cost_method == "c5" and has_costs else None
    root = build(training, weights / weights.mean(), c5_costs, prune)
    if cost_method == "threshold":
        return PlainTree(root, costs, decides_on_probabilities=True)
    return PlainTree(root, c5_costs, class_factors=class_factors)


def scaled_costs(costs, n_classes):
    """Costs beyond the right answer's, in units of the cheapest error."""
    if costs is None:
        return 1 - np.eye(n_classes)
    extra = np.array(costs, float) - np.diag(costs)[:, None]
    return extra / extra[extra > 0].min() if extra.any() else extra


def build(training, weights, costs, prune):
    every_row = np.arange(len(weights))
    if costs is not None and training.n_classes == 2:
        class_costs = costs.sum(axis=1)
        if not class_costs.all():  # one constant answer is free
            return leaf_of(training, WeightedRows(every_row, weights))
        mean_cost = single(np.average(class_costs[training.labels], weights=weights))
        training.cost_factors = np.array([single(cost / mean_cost) for cost in class_costs])
        training.min_cases *= training.cost_factors.min()
    weights = weights * training.cost_factors[training.labels]
    rows = WeightedRows(every_row, weights.astype(np.float32).astype(float))
    root = grow(training, rows)
    if prune:
        prune_locally(training, root, rows)
    if prune and costs is None:
        prune_globally(root, training_error(training, root, rows), len(every_row))
    if costs is not None:
        relabel(root, costs, training.cost_factors)
    for node in root.nodes():
        if node.split and node.split.groups and training.n_categories[node.split.column] >= 3:
            fuse_leaves(node, training.subsets)
    return root


def training_error(training, root, rows):
    tested = [node.split.column for node in root.nodes() if node.split]
    if not np.isnan(training.values[:, tested]).any():
        return float(single_error_of_leaves(root))
    decisions = [first_highest(answer(root, row)[0], TIE) for row in training.values]
    return rows.weight[decisions != training.labels].sum()


def relabel(root, costs, cost_factors):
    for node in root.nodes():
        node.weights = node.weights / cost_factors
        if node.size > 0:
            node.label = first_highest(-node.weights @ costs / node.size, TIE)


def fuse_leaves(node, empty_ones_too):
    """Join the leaves under ``node`` that have the same label."""
    branches, groups, place_of_label = [], [], {}
    for branch, group in zip(node.branches, node.split.groups, strict=True):
        place = len(branches)
        if not branch.split and (branch.size > 0 or empty_ones_too):
            place = place_of_label.setdefault(branch.label, place)
        if place == len(branches):
            branches.append(branch)
            groups.append(group)
        else:
            branches[place].weights = branches[place].weights + branch.weights
            groups[place] = groups[place] + group
    node.branches, node.split = branches, node.split._replace(groups=groups)
