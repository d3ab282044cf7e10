"""The plain tree's nodes, and how it is grown and pruned."""

from dataclasses import dataclass, field
from math import inf, sqrt

import numpy as np

from tests.plain.tree_splits import Split, WeightedRows, choose_split, reaches

EMPTY_BELOW = 0.05
CONFIDENCES = [0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1]
DEVIATIONS = [4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0]


@dataclass(eq=False)
class Node:
    weights: np.ndarray  # of each class; all 0 in an empty leaf
    label: int
    split: Split | None = None
    branches: list["Node"] = field(default_factory=list)

    @property
    def size(self):
        return self.weights.sum()

    @property
    def error(self):
        return self.size - self.weights[self.label]

    def nodes(self):
        """This node and all below it, parents first."""
        return [self, *(node for branch in self.branches for node in branch.nodes())]

    def leaves(self):
        """The leaves at or below this node that are not empty."""
        return [node for node in self.nodes() if not node.split and node.size > 0]

    def make_leaf(self):
        self.split, self.branches = None, []


def leaf_of(training, rows):
    weights = training.class_weights(rows)
    return Node(weights, int(weights.argmax()))


def partition(training, rows, split):
    """The rows of each branch, or None for a branch that gets next to nothing."""
    cells = training.values[rows.index, split.column]
    missing = np.isnan(cells)
    cost_free = training.cost_free(rows)
    parts = []
    for branch in range(split.n_branches):
        taken = split.takes(branch, cells)
        share = cost_free[taken].sum() / cost_free[~missing].sum() if taken.any() else 0
        weight = np.where(missing, share, taken) * rows.weight
        part = WeightedRows(rows.index, weight).where(weight > 0)
        parts.append(part if weight.sum() >= EMPTY_BELOW else None)
    return parts


def grow(training, rows):
    node = leaf_of(training, rows)
    if node.weights.max() >= 0.999 * node.size or not reaches(node.size, 2 * training.min_cases):
        return node
    node.split = choose_split(training, rows)
    if node.split:
        grow_branches(training, node, rows)
        if sum(leaf.error for leaf in node.leaves()) >= 0.999 * node.error:
            node.make_leaf()
    return node


def grow_branches(training, node, rows):
    node.branches = [
        grow(training, part) if part else Node(np.zeros(training.n_classes), node.label)
        for part in partition(training, rows, node.split)
    ]


def extra_errors(size, error, confidence):
    """How many more errors than it made in training a leaf is expected to make."""
    if error < 1e-6:
        return size * (1 - confidence ** (1 / size))
    if size > 1 and error < 0.9999:
        at_zero = extra_errors(size, 0, confidence)
        return at_zero + error * (extra_errors(size, 1, confidence) - at_zero)
    if error + 0.5 >= size:
        return 0.67 * (size - error)
    z, h = np.interp(confidence, CONFIDENCES, DEVIATIONS), error + 0.5
    bound = (h + z * z / 2 + z * sqrt(h * (1 - h / size) + z * z / 4)) / (size + z * z)
    return size * bound - error


def estimate_as_leaf(training, weights, size):
    label = weights.argmax()
    error = size - weights[label]
    # The factors are all 1 unless there are two classes, so any neighbour is "the other" class.
    own, other = training.cost_factors[label], training.cost_factors[label - 1]
    cost_free_size = (size - error) / own + error / other
    return error + other * extra_errors(cost_free_size, error / other, training.confidence)


def estimate_as_it_stands(training, split, parts, estimates):
    """The sum of the branches' ``estimates``, with the light branches pooled into one leaf."""
    total, pool_size, pool_weights = 0, 0, np.zeros(training.n_classes)
    for part, estimate in zip(parts, estimates, strict=True):
        if not part:
            continue
        missing = np.isnan(training.values[part.index, split.column])
        size = np.where(missing, training.cost_free(part), part.weight).sum()
        if reaches(size, training.min_cases):
            total += estimate
        else:
            pool_size += size
            pool_weights += training.class_weights(part)
    return total + (estimate_as_leaf(training, pool_weights, pool_size) if pool_size else 0)


def trial_estimate(training, node, rows):
    """The estimate of a subtree if it got ``rows``. Nothing is changed."""
    if not node.split:
        return estimate_as_leaf(training, training.class_weights(rows), rows.weight.sum())
    parts = partition(training, rows, node.split)
    estimates = [
        trial_estimate(training, branch, part) if part else 0
        for branch, part in zip(node.branches, parts, strict=True)
    ]
    return estimate_as_it_stands(training, node.split, parts, estimates)


def raising_candidate(training, node, parts):
    is_numeric = training.n_categories[node.split.column] == 0
    candidates = [
        branch
        for branch, part in zip(node.branches, parts, strict=True)
        if part
        and branch.split
        and branch.size >= 0.1 * node.size
        and not (is_numeric and branch.split.column == node.split.column)
    ]
    return max(candidates, key=lambda branch: branch.size, default=None)


def prune_locally(training, node, rows, may_regrow=True):
    """Prune the subtree in place, and return its estimated errors."""
    node.weights = training.class_weights(rows)
    node.label = int(node.weights.argmax())
    as_leaf = estimate_as_leaf(training, node.weights, node.size)
    if not node.split:
        return as_leaf
    parts = partition(training, rows, node.split)
    estimates = [
        prune_locally(training, branch, part, may_regrow) if part else 0
        for branch, part in zip(node.branches, parts, strict=True)
    ]
    as_it_stands = estimate_as_it_stands(training, node.split, parts, estimates)
    candidate = raising_candidate(training, node, parts)
    raised = trial_estimate(training, candidate, rows) if candidate else inf
    if as_leaf <= min(as_it_stands, raised) + 0.1:
        node.make_leaf()
        return as_leaf
    if raised > as_it_stands + 0.1:
        return as_it_stands
    node.split, node.branches, node.label = candidate.split, candidate.branches, candidate.label
    if may_regrow and candidate.size < 0.95 * node.size:
        grow_branches(training, node, rows)
    return prune_locally(training, node, rows, may_regrow=False)


def single_error(node):
    """A node's own error, summed in single precision in class order."""
    weights = node.weights.astype(np.float32)
    return sum(weights, np.float32(0)) - weights[node.label]


def single_error_of_leaves(node):
    if not node.split:
        return single_error(node)
    return sum(map(single_error_of_leaves, node.branches), np.float32(0))


def prune_globally(root, training_error, n_rows):
    """Spend one standard error of ``training_error`` on the cheapest pruning per leaf saved."""
    budget = sqrt(max(training_error * (1 - training_error / n_rows), 0))
    while budget > 0:
        added = {
            node: single_error(node) - single_error_of_leaves(node)
            for node in root.nodes()
            if len(node.leaves()) > 1
        }
        rates = {
            node: errors / np.float32(len(node.leaves()) - 1)
            for node, errors in added.items()
            if errors <= budget
        }
        lowest = min(rates.values(), default=None)
        tied = [node for node, rate in rates.items() if rate == lowest]
        below = {lower for node in tied for lower in node.nodes()[1:]}
        batch = [node for node in tied if node not in below]
        spent = sum(float(added[node]) for node in batch)
        if not batch or spent > budget:
            return
        for node in batch:
            node.make_leaf()
        budget -= spent
