"""The forest's compiled trees against a search that tries every split."""

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier
from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.keys import pack, row_of
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import add_shares
from fastcs.kernels.common.sparse_tree import sparse_tree
from fastcs.kernels.common.tree_list import add_leaf_shares
from fastcs.kernels.forest.fitting import BAG_SHARE, RandomTrees
from fastcs.kernels.forest.growth import grow, initialise
from fastcs.kernels.forest.many_categories import fill_squares, real_share
from fastcs.learners.presorted import source_matrix
from tests.export.samples import mixed_table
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
    np.testing.assert_allclose(tree.root_weights, weights[0])
    np.testing.assert_allclose(tree.size, np.sum(weights, axis=1))
    shares = np.zeros_like(expected)
    add_leaf_shares([tree], grown.columns.matrix, grown.rows, False, shares)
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
    values = rng.integers(50, size=(40_000, 4)).astype(float)
    rows, labels = np.arange(40_000, dtype=np.int32), rng.integers(2, size=40_000, dtype=np.int32)
    columns = index_columns(as_matrix(values.T), [50] * 4, [False] * 4)
    grower = RandomTrees(columns, rows, labels, None, n_classes=2, min_cases=1, max_features=1)
    room = len(grower._work.routes)
    tree = grower.fit(0)
    assert len(tree.route_code) > room
    is_lone = ~pd.DataFrame(values).duplicated(keep=False).to_numpy()
    for row in row_of(grower._work.rows[:200]):
        assert plain.class_shares(tree, values[row])[labels[row]] == 1 or not is_lone[row]


def test_growth_pauses_for_ctrl_c_and_goes_on():
    rng = np.random.default_rng(0)
    values, rows = rng.normal(size=(40, 100_000)), np.arange(100_000, dtype=np.int32)
    labels = rng.integers(2, size=len(rows), dtype=np.int32)
    columns = index_columns(as_matrix(values), [0] * 40, [False] * 40)
    grower = RandomTrees(columns, rows, labels, None, n_classes=2, min_cases=1, max_features=40)
    initialise(grower._work, rows, labels, 60_000)
    assert not grow(grower._work)
    tree = grower.fit(0)
    assert len(tree.entry_class) == (tree.column == LEAF).sum()  # all pure
    assert tree.size[0] == round(BAG_SHARE * len(rows))


@pytest.mark.parametrize("seed", range(10))
def test_the_real_share_of_a_gain_is_that_of_the_pairs_of_rows(seed):
    rng = np.random.default_rng(seed)
    codes, weights = rng.integers(60, size=200), rng.integers(1, 4, 200) / 2
    labels = np.where(rng.random(200) < seed / 10, codes % 3, rng.integers(3, size=200))
    class_weights, bins, squares = (
        np.bincount(labels, weights),
        np.zeros((60, 3)),
        np.zeros((60, 2)),
    )
    np.add.at(bins, (codes, labels), weights)
    fill_squares(pack(codes, np.arange(200), labels), weights, class_weights, squares)
    share = real_share(pack(0, np.unique(codes), 0), bins, class_weights, squares)
    assert share == pytest.approx(plain.real_share(codes, labels, weights))
    assert share > 0 or seed < 5
    assert not squares.any()


@pytest.mark.parametrize("seed", range(5))
def test_a_sparse_tree_gives_the_shares_of_the_dense_one(seed):
    X, y = mixed_table(300, seed, 4, missing=0.2)
    model = CostTreeClassifier(prune=False).fit(X, y)
    table = model._encode(X)
    for smoothed in (False, True):
        dense, sparse = np.zeros((2, 300, 4))
        add_shares(model.tree_, source_matrix(table), table.rows, smoothed, dense)
        add_leaf_shares(
            [sparse_tree(model.tree_)], source_matrix(table), table.rows, smoothed, sparse
        )
        np.testing.assert_array_equal(sparse, dense)
