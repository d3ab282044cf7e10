"""The forest's splits and paths, found by trying everything."""

from itertools import combinations

import numpy as np

LEAF = -1


def purity(goes_first, labels, weights):
    sides = (np.bincount(labels[side], weights[side]) for side in (goes_first, ~goes_first))
    return sum((side**2).sum() / side.sum() for side in sides if side.sum())


def splits(cells, is_category):
    """Each way to send a column's rows to the first side."""
    missing = np.isnan(cells)
    known = np.unique(cells[~missing])
    if is_category:
        groups = [
            np.isin(cells, group) for n in range(len(known)) for group in combinations(known, n + 1)
        ]
    else:
        groups = [cells <= value for value in known]
    return groups + [group | missing for group in groups]


def best_purity(values, is_category, labels, weights, min_cases):
    """Of any split that leaves each side ``min_cases``, or of none at all."""
    best = purity(np.ones(len(labels), bool), labels, weights)
    for column in range(values.shape[1]):
        for first in splits(values[:, column], is_category[column]):
            if min(weights[first].sum(), weights[~first].sum()) >= min_cases - 1e-5:
                best = max(best, purity(first, labels, weights))
    return best


def path(tree, row):
    """The nodes that a row passes, from the root to its leaf."""
    nodes = [0]
    while tree.column[node := nodes[-1]] != LEAF:
        value = row[tree.column[node]]
        listed = slice(tree.route_start[node], tree.route_start[node + 1])
        routes = dict(zip(tree.route_code[listed], tree.route_child[listed], strict=True))
        if np.isnan(value):
            nodes.append(tree.missing_child[node])
        elif routes:
            nodes.append(routes.get(value, tree.child_start[node + 1] - 1))
        else:
            nodes.append(tree.child_start[node] + int(value > tree.threshold[node]))
    return nodes


def class_shares(tree, row):
    weights = tree.value[path(tree, row)[-1]]
    return weights / weights.sum()


def real_share(codes, labels, weights, margin=2):
    """Of the gain from splitting on every category: what distinct rows share, less the margin."""
    indicators = np.eye(labels.max() + 1)[labels]
    shares = np.average(indicators, axis=0, weights=weights)
    residuals = weights[:, None] * (indicators - shares)
    together = codes[:, None] == codes
    products = together * (residuals @ residuals.T) / (together @ weights)
    sizes, squares = (np.bincount(codes, weights**power)[np.unique(codes)] for power in (1, 2))
    n_pairs = ((squares / sizes) ** 2 * (1 - squares / sizes**2)).sum()
    variance = 2 * n_pairs * ((np.diag(shares) - np.outer(shares, shares)) ** 2).sum()
    return max(0, products.sum() - products.trace() - margin * variance**0.5) / products.sum()
