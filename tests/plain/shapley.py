"""Shapley values by their definition: over every subset of the columns."""

from itertools import combinations
from math import comb

import numpy as np


def expected_output(tree, output, cover, row, known, node=0):
    """The mean output over the training rows' ways, for the columns that are not ``known``."""
    column = tree.column[node]
    if column < 0:
        return output[node]
    children = range(tree.child_start[node], tree.child_start[node + 1])
    listed = slice(tree.route_start[node], tree.route_start[node + 1])
    routes = dict(zip(tree.route_code[listed], tree.route_child[listed], strict=True))
    if column not in known:
        weights = {child: cover[child] for child in children}
    elif np.isnan(row[column]) and tree.missing_child[node] == 0:
        weights = {child: tree.size[child] for child in children}
    elif np.isnan(row[column]):
        weights = {tree.missing_child[node]: 1}
    elif routes:
        weights = {routes.get(row[column], children[-1]): 1}
    else:
        weights = {children[int(row[column] > tree.threshold[node])]: 1}
    return sum(
        weight * expected_output(tree, output, cover, row, known, child)
        for child, weight in weights.items()
    ) / sum(weights.values())


def shapley_values(worth, n_columns):
    """Each column's value in the game ``worth(set of columns)``, then the empty set's worth."""
    subsets = [
        frozenset(s) for n in range(n_columns + 1) for s in combinations(range(n_columns), n)
    ]
    worths = {subset: worth(subset) for subset in subsets}
    values = [
        sum(
            (worths[subset | {column}] - worths[subset]) / comb(n_columns - 1, len(subset))
            for subset in subsets
            if column not in subset
        )
        / n_columns
        for column in range(n_columns)
    ]
    return [*values, worths[frozenset()]]


def sum_of_trees(games, row, offset=0):
    """``games`` holds each tree with its outputs and covers."""
    return shapley_values(
        lambda known: offset + sum(expected_output(*game, row, known) for game in games), len(row)
    )
