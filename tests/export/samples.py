"""Generated tables and trees for the tests of exports and model files."""

import numpy as np
import pandas as pd

from fastcs import CostTreeClassifier
from fastcs.kernels.common.model import LEAF, Tree

AWKWARD_COLUMN = 'rate: "p.a."'
AWKWARD_LEVELS = ["x,y", "it's", "3 m", "two\nlines"]
AWKWARD_LABELS = ["<=5.", ">5"]


def mixed_table(n_rows, seed, n_classes=2, missing=0.1):
    """Columns of every kind, all of which bear on the labels."""
    random = np.random.default_rng(seed)
    amount, days = random.normal(size=n_rows), random.integers(0, 60, n_rows)
    purpose, grade, region = random.integers(0, 4, (3, n_rows))
    is_new = random.random(n_rows) < 0.5
    score = amount + purpose % 2 + grade / 2 + (region == 1) + is_new + days / 30
    labels = np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)
    labels = np.where(random.random(n_rows) < 0.1, random.integers(0, n_classes, n_rows), labels)
    X = pd.DataFrame(
        {
            "amount": amount,
            "purpose": pd.Categorical.from_codes(purpose, ["car", "tv", "it's", "", "unused"]),
            "grade": pd.Categorical.from_codes(grade, ["low", "mid", "high", "top"], ordered=True),
            "region": pd.Categorical.from_codes(region, [10, 20, 30, 40]),
            "is_new": pd.array(is_new, dtype="boolean"),
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"),
        }
    )
    return X.mask(random.random(X.shape) < missing), np.array(list("abcdefghijkl"))[labels]


def awkward_table():
    X = pd.DataFrame({AWKWARD_COLUMN: AWKWARD_LEVELS * 10})
    return X, np.array(AWKWARD_LABELS * 20)


def chain_tree(depth, n_columns=1, n_classes=2, **parameters):
    """A model whose level i has a leaf for ``x <= i``, with x each column in turn."""
    X = pd.DataFrame(0.0, range(2 * n_classes), [f"x{i}" for i in range(n_columns)])
    model = CostTreeClassifier(**parameters).fit(X, np.arange(len(X)) % n_classes)
    n_nodes, levels = 2 * depth + 1, np.arange(depth)
    column, threshold = np.full(n_nodes, LEAF, np.int32), np.zeros(n_nodes)
    column[2 * levels], threshold[2 * levels] = levels % n_columns, levels
    weights = np.random.default_rng(depth).integers(0, 2, (n_nodes, n_classes)).astype(float)
    weights[np.arange(n_nodes), np.arange(n_nodes) // 2 % n_classes] = 9
    for level in levels[::-1]:
        weights[2 * level] = weights[2 * level + 1] + weights[2 * level + 2]
    child_start = (1 + 2 * np.append(0, np.cumsum(column != LEAF))).astype(np.int32)
    no_routes = np.zeros(n_nodes + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int32)
    model.tree_ = Tree(
        column,
        threshold,
        child_start,
        *no_routes,
        np.zeros_like(column),
        weights.sum(axis=1),
        weights,
    )
    return model
