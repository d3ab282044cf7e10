"""The plain tree's split search: each column's candidate at a node, and which one wins."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import log2
from typing import NamedTuple

import numpy as np


@dataclass
class Training:
    """What stays the same throughout one fit."""

    values: np.ndarray
    n_categories: list[int]  # 0 for a numeric column
    ordered: list[bool]
    labels: np.ndarray
    n_classes: int
    subsets: bool
    min_cases: float
    confidence: float
    cost_factors: np.ndarray  # all 1, except with costs and two classes

    def is_ordered(self, column):
        return self.ordered[column] and self.n_categories[column] >= 3

    def class_weights(self, rows):
        return np.bincount(self.labels[rows.index], rows.weight, self.n_classes)

    def cost_free(self, rows):
        return rows.weight / self.cost_factors[self.labels[rows.index]]


class WeightedRows(NamedTuple):
    """The training rows at a node, each with the part of its weight that got there."""

    index: np.ndarray
    weight: np.ndarray

    def where(self, mask):
        return WeightedRows(self.index[mask], self.weight[mask])


class Split(NamedTuple):
    """Two sides of ``threshold``, or a branch for each of ``groups``, which hold category codes."""

    column: int
    threshold: float | None = None
    groups: list[list[int]] | None = None

    @property
    def n_branches(self):
        return 2 if self.groups is None else len(self.groups)

    def takes(self, branch, cells):
        """Which of the known ``cells`` go down ``branch``."""
        if self.groups is not None:
            return np.isin(cells, self.groups[branch])
        return cells <= self.threshold if branch == 0 else cells > self.threshold


class Candidate(NamedTuple):
    split: Split
    gain: float
    split_info: float
    width: int


def single(number):
    return float(np.float32(number))


def reaches(size, least):
    return size >= least - 1e-5


def information(weights):
    """The total weight times its entropy, along the last axis."""

    def x_lg_x(x):
        return x * np.log2(np.where(x > 0, x, 1))

    return x_lg_x(weights.sum(axis=-1)) - x_lg_x(weights).sum(axis=-1)


def gain_of(branches, node_weight):
    """``branches`` holds the known rows' weights, as (..., branch, class)."""
    return (information(branches.sum(axis=-2)) - information(branches).sum(axis=-1)) / node_weight


def split_info_of(branches, node_weight):
    missing = max(node_weight - branches.sum(), 0)
    return information(np.append(branches.sum(axis=1), missing)) / node_weight


def first_highest(numbers, tolerance):
    return int(np.argmax(numbers >= numbers.max() - tolerance))


def best_threshold(table, least_side, node_weight):
    """The best split between lines of ``table``: line before it, branches, admissible splits."""
    below = np.cumsum(table, axis=0)[:-1]
    above = np.cumsum(table[::-1], axis=0)[::-1][1:]
    branches = np.stack([below, above], axis=1)
    admissible = np.flatnonzero(reaches(branches.sum(axis=2), least_side).all(axis=1))
    if not admissible.size:
        return None
    line = admissible[first_highest(gain_of(branches[admissible], node_weight), 1e-12)]
    return line, branches[line], len(admissible)


def threshold_between(low, high, whole_column):
    """The largest training value up to the midpoint, as single precision sees it."""
    between = whole_column[(whole_column >= low) & (whole_column < high)]
    with np.errstate(over="ignore", invalid="ignore"):
        midpoint = np.float32((single(low) + single(high)) / 2)
        return between[between.astype(np.float32) <= midpoint].max(initial=low)


def numeric_candidate(training, column, distinct, table, node_weight):
    least_side = max(training.min_cases, min(25, 0.1 * table.sum() / training.n_classes))
    if not reaches(table.sum(), 2 * training.min_cases):
        return None
    if not (found := best_threshold(table, least_side, node_weight)):
        return None
    line, branches, n_thresholds = found
    low, high = distinct[line], distinct[line + 1]
    penalty = log2(min(n_thresholds, (distinct[-1] - distinct[0]) / (high - low))) / node_weight
    split = Split(column, threshold_between(low, high, training.values[:, column]))
    gain = gain_of(branches, node_weight) - penalty
    return Candidate(split, gain, split_info_of(branches, node_weight), 3)


def ordered_candidate(training, column, codes, table, node_weight):
    if not (found := best_threshold(table, training.min_cases, node_weight)):
        return None
    line, branches, n_thresholds = found
    gain = gain_of(branches, node_weight) - log2(n_thresholds) / node_weight
    return Candidate(
        Split(column, codes[line + 1] - 1), gain, split_info_of(branches, node_weight), 3
    )


def multiway_candidate(training, column, table, node_weight):
    if reaches(table.sum(axis=1), training.min_cases).sum() < 2:
        return None
    n_categories = training.n_categories[column]
    split = Split(column, groups=[[code] for code in range(n_categories)])
    gain, split_info = gain_of(table, node_weight), split_info_of(table, node_weight)
    return Candidate(split, gain, split_info, max(3, n_categories + 1))


@cache
def stirling(n, k):
    """The ways to put ``n`` values into ``k`` groups. Python's integers cannot overflow."""
    return 1 if k in (1, n) else stirling(n - 1, k - 1) + k * stirling(n - 1, k)


def subset_candidate(training, column, codes, table, node_weight):
    weights_of = dict(zip(codes.astype(int).tolist(), table, strict=True))

    def branches(groups):
        return np.array([sum(weights_of[code] for code in group) for group in groups])

    def large(groups):
        return reaches(branches(groups).sum(axis=1), training.min_cases)

    def penalty(groups):
        return log2(stirling(len(codes), len(groups)))

    def score(groups):
        gain = gain_of(branches(groups), node_weight) - penalty(groups) / node_weight
        split_info = split_info_of(branches(groups), node_weight)
        return gain / split_info if split_info > 0 else -np.inf

    best = groups = [[code] for code in weights_of]
    if len(groups) < 2 or not large(groups).any():
        return None
    groups = merge_look_alikes(groups, branches)
    if len(groups) < len(best) and large(groups).sum() >= 2 and score(groups) >= score(best):
        best = groups
    while len(groups) > 2 and (pair := best_pair(branches(groups), large(groups), node_weight)):
        groups = merged(groups, *pair)
        if score(groups) >= score(best):
            best = groups
    absent = [code for code in range(training.n_categories[column]) if code not in weights_of]
    split = Split(column, groups=[*best, absent] if absent else best)
    gain = gain_of(branches(best), node_weight) - penalty(best) / table.sum()
    return Candidate(split, gain, split_info_of(branches(best), node_weight), split.n_branches)


def merged(items, first, second):
    """The list with two of its items, groups or their weights, added up in the earlier place."""
    joined = items[first] + items[second]
    return [joined if i == first else item for i, item in enumerate(items) if i != second]


def merge_look_alikes(groups, branches):
    first = 0
    while first < len(groups):
        second = first + 1
        while second < len(groups):
            own, other = branches([groups[first], groups[second]])
            if np.abs(own / own.sum() - other / other.sum()).max() <= 0.001:
                groups = merged(groups, first, second)
            else:
                second += 1
        first += 1
    return groups


def best_pair(branches, large, node_weight):
    leader, to_beat = None, 0
    for first, second in combinations(range(len(branches)), 2):
        if large.sum() == 2 and large[first] and large[second]:
            continue
        gain = gain_of(np.array(merged(branches, first, second)), node_weight)
        if gain > to_beat:
            leader, to_beat = (first, second), gain + 1e-4
    return leader


def candidate_of(training, rows, column):
    """The one candidate split of ``column`` at a node, or None."""
    node_weight = rows.weight.sum()
    known = rows.where(~np.isnan(training.values[rows.index, column]))
    distinct, line = np.unique(training.values[known.index, column], return_inverse=True)
    table = np.zeros((len(distinct), training.n_classes))  # the weight of each value and class
    np.add.at(table, (line, training.labels[known.index]), known.weight)
    present = table.sum(axis=1) > 1e-4
    if training.n_categories[column] == 0:
        return numeric_candidate(training, column, distinct, table, node_weight)
    if training.is_ordered(column):
        return ordered_candidate(training, column, distinct, table, node_weight)
    if training.subsets and training.n_categories[column] >= 3:
        return subset_candidate(training, column, distinct[present], table[present], node_weight)
    return multiway_candidate(training, column, table, node_weight)


def eligible_columns(training):
    columns = range(len(training.n_categories))
    few_valued = [
        column
        for column in columns
        if training.n_categories[column] == 0
        or training.n_categories[column] + 1 < 0.3 * len(training.labels)
    ]
    return columns if training.subsets or not few_valued else few_valued


def choose_split(training, rows):
    """The split for a node, or None where it stays a leaf."""
    candidates = [candidate_of(training, rows, column) for column in eligible_columns(training)]
    methods = [
        candidate for candidate in candidates if candidate and single(candidate.gain) >= 1e-4
    ]
    if not methods:
        return None
    blend = np.clip((len(training.labels) // training.n_classes - 500) / 500, 0, 1)
    mean_gain = np.mean([single(candidate.gain) for candidate in methods])
    floor = (1 - blend) * mean_gain + blend * 0.9 * log2(len(methods)) / rows.weight.sum()
    leader = None
    for candidate in methods:
        if single(candidate.gain) >= 0.999 * floor and (
            leader is None or displaces(candidate, leader)
        ):
            leader = candidate
    return leader.split if leader else None


def displaces(candidate, leader):
    def ratio(of):
        return single(single(of.gain) / single(of.split_info))

    is_simpler = (candidate.width, -single(candidate.gain)) < (leader.width, -single(leader.gain))
    return ratio(candidate) > ratio(leader) or (
        ratio(candidate) > 0.999 * ratio(leader) and is_simpler
    )
