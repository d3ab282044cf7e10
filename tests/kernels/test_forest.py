"""The forest's compiled trees against a search that tries every split."""

import numpy as np
import pytest

from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.keys import row_of
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import add_shares
from fastcs.kernels.forest.fitting import BAG_SHARE, RandomTrees
from tests.plain import forest as plain


class Grown:
    """One tree that may choose among all columns, on a table with ties and missing values."""

    def __init__(self, seed, n_rows=90, n_categories=None):
        rng = np.random.default_rng(seed)
        n_classes = int(rng.choice([2, 2, 4]))
        # Only for two classes, and sides of any size, is the best grouping sure to be found.
        self.min_cases = int(rng.choice([1, 1, 4]))
        self.weights = rng.integers(4, 12, n_rows) / 4 if seed % 2 else np.ones(n_rows)
        is_exact = n_classes == 2 and self.min_cases == 1
        self.n_categories = np.array([0, 0, 0, n_categories or (4 if is_exact else 0)])
        levels = [10**6, 30, 3, n_categories or 4]
        self.values = rng.integers(levels, size=(n_rows, 4)).astype(float)
        self.labels = rng.integers(n_classes, size=n_rows, dtype=np.int32)
        self.values[rng.random((n_rows, 4)) < rng.choice([0, 0.2], 4)] = np.nan
        self.columns = index_columns(as_matrix(self.values.T), self.n_categories, [False] * 4)
        self.rows = rng.permutation(n_rows)[: n_rows - 9].astype(np.int32)
        self.grower = RandomTrees(
            self.columns,
            self.rows,
            self.labels[self.rows],
            self.weights[self.rows] if seed % 2 else None,
            n_classes=n_classes,
            min_cases=self.min_cases,
            max_features=4,
        )
        self.tree = self.grower.fit(seed)
        self.bag = self.last_bag()

    def last_bag(self):
        return row_of(self.grower._work.rows[: round(BAG_SHARE * len(self.rows))])

    def rows_by_node(self):
        reached = [[] for _ in self.tree.size]
        for row in self.bag:
            for node in plain.path(self.tree, self.values[row]):
                reached[node].append(row)
        return reached


@pytest.mark.parametrize("seed", range(40))
def test_every_node_has_the_purest_split(seed):
    grown = Grown(seed)
    tree, reached = grown.tree, grown.rows_by_node()
    for node, rows in enumerate(reached):
        labels, weights = grown.labels[rows], grown.weights[rows]
        is_first = np.isin(
            rows, rows if tree.column[node] == LEAF else reached[tree.child_start[node]]
        )
        best = plain.best_purity(
            grown.values[rows], grown.n_categories, labels, weights, grown.min_cases
        )
        assert plain.purity(is_first, labels, weights) == pytest.approx(best, rel=1e-9)
        assert tree.size[node] >= grown.min_cases


@pytest.mark.parametrize(
    ("seed", "n_categories"), list(enumerate([None] * 6 + [200, 255, 256, 5000] * 2))
)
def test_weights_votes_and_predictions_follow_the_paths(seed, n_categories):
    grown = Grown(seed, 700, n_categories)
    tree, n_classes = grown.tree, grown.tree.value.shape[1]
    weights = [
        np.bincount(grown.labels[rows], grown.weights[rows], n_classes)
        for rows in grown.rows_by_node()
    ]
    np.testing.assert_allclose(tree.value, weights)

    expected = np.array([plain.class_shares(tree, grown.values[row]) for row in grown.rows])
    shares = np.zeros_like(expected)
    add_shares(tree, grown.columns.matrix, grown.rows, False, shares)
    np.testing.assert_allclose(shares, expected)
    expected[np.isin(grown.rows, grown.bag)] = 0
    np.testing.assert_allclose(grown.grower.votes, expected, atol=1e-10)


def test_a_tree_depends_on_its_seed_alone():
    grown = Grown(0)
    grown.grower.fit(1)
    for again, first in zip(grown.grower.fit(0), grown.tree, strict=True):
        np.testing.assert_array_equal(again, first)


def test_each_row_is_as_likely_to_be_in_a_bag():
    grown, times = Grown(0), np.zeros(90)
    for seed in range(2000):
        grown.grower.fit(seed)
        times[grown.last_bag()] += 1
    assert times.sum() == 2000 * len(grown.bag)
    np.testing.assert_allclose(times[grown.rows] / 2000, BAG_SHARE, atol=0.045)


def test_routes_outgrow_their_first_memory():
    rng = np.random.default_rng(0)
    values = rng.integers(4000, size=(40_000, 3)).astype(float)
    rows, labels = np.arange(40_000, dtype=np.int32), rng.integers(2, size=40_000, dtype=np.int32)
    columns = index_columns(as_matrix(values.T), [4000] * 3, [False] * 3)
    grower = RandomTrees(columns, rows, labels, None, n_classes=2, min_cases=1, max_features=1)
    room = len(grower._work.routes)
    tree = grower.fit(0)
    assert len(tree.route_code) > room
    for row in row_of(grower._work.rows[:200]):
        assert plain.class_shares(tree, values[row])[labels[row]] == 1
