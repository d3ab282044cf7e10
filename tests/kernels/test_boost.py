"""The booster's kernels: against the plain twin, against LightGBM, and against each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from fastcs import CostBoostClassifier
from fastcs.kernels.boost import fitting
from fastcs.kernels.boost.binning import LARGEST, bin_table
from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.model import LEAF
from tests.plain import boost as plain
from tests.plain.prediction import leaf_value


def mixed_table(seed, n_rows, n_classes=2, n_levels=7):
    """Four numeric columns of few values, then two of categories. Every other one has gaps."""
    random = np.random.default_rng(seed)
    X = np.column_stack(
        [random.integers(n, size=n_rows) for n in (12, 9, 2, 20, n_levels, n_levels + 20)]
    ).astype(float)
    effect = random.normal(size=n_levels)[X[:, 4].astype(int)]
    signal = np.sin(X[:, 0]) + X[:, 1] / 4 - X[:, 2] * X[:, 3] / 12 + effect
    X[:, ::2][random.random((n_rows, 3)) < 0.15] = np.nan
    signal += np.isnan(X[:, 0]) + random.normal(size=n_rows)
    return X, signal.argsort().argsort() * n_classes // n_rows, random.uniform(0.5, 1.5, n_rows)


def scores_of(model, X):
    return model._scores(model._encode(X))


@pytest.mark.parametrize(
    ("seed", "n_classes", "changes"),
    [
        (0, 2, {}),
        (1, 3, {}),
        (2, 2, {"l2": 0, "min_cases": 20, "learning_rate": 1}),
        (3, 2, {"monotone": {0: 1, 1: 1, 3: -1}}),
        (4, 2, {"monotone": {1: -1}, "max_leaves": 12}),
    ],
)
def test_scores_are_the_plain_twins(seed, n_classes, changes):
    X, y, weights = mixed_table(seed, 250, n_classes)
    usual = {"n_estimators": 4, "learning_rate": 0.4, "max_leaves": 6, "min_cases": 6, "l2": 1.5}
    own = usual | {"categorical_features": [4, 5], "monotone": {}} | changes
    model = CostBoostClassifier(**own, max_features=None).fit(X, y, weights)
    expected = plain.scores(X, y, weights / weights.mean(), **own)
    np.testing.assert_allclose(scores_of(model, X), expected, atol=1e-5)
    assert expected.std() > 0.3


@pytest.mark.parametrize("n_classes", [2, 4])
def test_trees_are_lightgbms_where_each_value_has_a_bin(n_classes):
    """Its least rows of a leaf are estimated bin by bin, so neither is given any."""
    lightgbm = pytest.importorskip("lightgbm")
    X, y, weights = mixed_table(5, 3_000, n_classes)
    weights /= weights.mean()
    shared = {"n_estimators": 12, "learning_rate": 0.2}
    ours = CostBoostClassifier(**shared, max_leaves=8, min_cases=1, l2=2, max_features=None)
    theirs = lightgbm.LGBMClassifier(
        **shared, num_leaves=8, min_child_samples=0, reg_lambda=2, n_jobs=1, verbose=-1
    )
    expected = theirs.fit(X, y, weights).booster_.predict(X, raw_score=True).reshape(len(X), -1)
    found = scores_of(ours.fit(X, y, weights), X)
    if n_classes > 2:
        found, expected = softmax(found, axis=1), softmax(expected, axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    counts = theirs.booster_.feature_importance("split")
    columns = np.concatenate([tree.column for tree in ours.trees_])
    assert np.bincount(columns[columns != LEAF], minlength=6).tolist() == counts.tolist()


@pytest.mark.filterwarnings("ignore:Most values of column")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n_classes=st.integers(2, 4),
    n_levels=st.sampled_from([2, 7, 300]),
    max_leaves=st.sampled_from([2, 30, 31, 32, 63, 200]),
    n_rounds=st.sampled_from([1, 3, 70]),
)
def test_leaf_masks_give_what_a_walk_down_the_trees_does(
    seed, n_classes, n_levels, max_leaves, n_rounds
):
    X, y, weights = mixed_table(seed, 1_500, n_classes, n_levels)
    model = CostBoostClassifier(
        n_estimators=n_rounds, max_leaves=max_leaves, min_cases=1, l2=0.1, random_state=seed
    ).set_params(categorical_features=[4, 5])
    rows = mixed_table(seed + 1, 200, n_classes, n_levels)[0]
    rows[:, :4] += np.random.default_rng(seed).choice([0, 0.5, -np.inf, np.inf], (200, 4))
    table = model.fit(X, y, weights)._encode(rows)
    base = model.ensemble_.base
    walked = np.array([[leaf_value(tree, row) for tree in model.trees_] for row in table.values])
    sums = walked.reshape(len(rows), -1, len(base)).sum(axis=1)
    np.testing.assert_allclose(model._scores(table), base + sums, atol=1e-12)
    np.testing.assert_array_equal(model._scores(table)[:3], scores_of(model, rows[:3]))


def test_a_nodes_size_is_the_weight_of_its_training_rows():
    X, y, weights = mixed_table(6, 2_000, n_levels=300)
    model = CostBoostClassifier(n_estimators=5, categorical_features=[4, 5], random_state=0)
    table = model.fit(X, y, weights)._encode(X)
    for tree in model.trees_:
        reached = tree._replace(value=np.eye(len(tree.size)))
        sizes = weights @ [leaf_value(reached, row) for row in table.values]
        is_leaf, children = tree.column == LEAF, tree.child_start[:-1]
        np.testing.assert_allclose(tree.size[is_leaf], sizes[is_leaf] / weights.mean(), 1e-6)
        below = tree.size[children[~is_leaf]] + tree.size[children[~is_leaf] + 1]
        np.testing.assert_array_equal(tree.size[~is_leaf], below)


@pytest.mark.parametrize(("n_classes", "n_estimators"), [(2, 8), (3, 3), (2, "auto")])
def test_stripes_grow_the_trees_of_one_thread(monkeypatch, n_classes, n_estimators):
    X, y, weights = mixed_table(7, 3_300, n_classes, 300)
    model = CostBoostClassifier(
        n_estimators=n_estimators, learning_rate=1, max_leaves=5, categorical_features=[4, 5]
    ).set_params(random_state=0)
    alone = model.fit(X, y, weights).ensemble_.packed, model.oof_scores_
    for name in ("_BINS_PER_STRIPE", "_BINS_PER_CELL"):
        monkeypatch.setattr(fitting, name, 1)
    calls, advance = set(), fitting.advance
    monkeypatch.setattr(fitting, "advance", lambda *given: calls.add(given[0]) or advance(*given))
    model.set_params(n_jobs=3).fit(X, y, weights)
    assert {work.state[0].stripe for work in calls} == {0, 1, 2}
    np.testing.assert_equal((model.ensemble_.packed, model.oof_scores_), alone)


@pytest.mark.parametrize(("n_rows", "n_bytes"), [(500, 8), (40_000, 4)])
def test_columns_that_share_a_byte_keep_their_own_sums(n_rows, n_bytes):
    random = np.random.default_rng(0)
    X = np.array([random.integers(n, size=n_rows) for n in (2, 99, 2, 3, 2, 2, 5, 2, 200)], float)
    X[3, random.random(n_rows) < 0.1] = np.nan
    table = bin_table(as_matrix(X), np.arange(n_rows, dtype=np.int32), [0] * len(X), 255)
    by_row, n_cells = table.by_row, len(table.cell_value)
    assert len(by_row.first_cell) == n_bytes
    cells = by_row.words.view(np.uint8)[:, :n_bytes] + by_row.first_cell
    counts = np.bincount(cells.ravel(), minlength=by_row.n_cells)
    np.add.at(counts, by_row.parts[:, 1], counts[by_row.parts[:, 0]])
    expected = np.bincount((table.narrow.T + table.about["first_cell"]).ravel(), minlength=n_cells)
    np.testing.assert_array_equal(counts[:n_cells], expected)


def binned(values, rows, max_bins, *, presort=False):
    matrix = as_matrix(values[None])
    presorted = index_columns(matrix, [0], [False]) if presort else None
    table = bin_table(matrix, rows.astype(np.int32), [0], max_bins, presorted)
    return table.cell_value[: table.about[0].n_bins], table.narrow[0]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    max_bins=st.sampled_from([2, 3, 8, 63, 255]),
    n_values=st.sampled_from([3, 8, 64, 255, 1_000]),
    skew=st.sampled_from([1, 4, 30]),
)
def test_bins_follow_their_edges_and_the_training_rows_alone(seed, max_bins, n_values, skew):
    random = np.random.default_rng(seed)
    pool = random.permutation([*random.normal(size=n_values - 1), np.nan, -LARGEST, LARGEST])
    values = pool[(random.random(3_000) ** skew * len(pool)).astype(int)]
    rows = random.permutation(3_000)[:2_000]
    edges, bins = binned(values, rows, max_bins)
    own = values[rows]
    assert bins.tolist() == np.searchsorted(edges, own).tolist()
    n_distinct, n_used = len(set(own[~np.isnan(own)])), len(set(bins[~np.isnan(own)]))
    assert min(n_distinct, (max_bins + 1) // 2) <= n_used == len(edges) <= max_bins
    assert n_distinct > max_bins or n_used == n_distinct
    np.testing.assert_equal(binned(values, rows, max_bins, presort=True), (edges, bins))
    np.testing.assert_equal(binned(own, np.arange(2_000), max_bins), (edges, bins))


@pytest.mark.parametrize(("n_rows", "n_bins"), [(255, 255), (300, 100), (900, 255)])
def test_values_that_must_share_bins_are_three_to_a_bin_or_more(n_rows, n_bins):
    edges, _ = binned(np.arange(n_rows, dtype=float), np.arange(n_rows), 255)
    assert len(edges) == n_bins


def test_a_common_value_and_each_infinity_take_one_bin_and_the_rest_share_equally():
    rare = np.random.default_rng(0).normal(size=6_000)
    values = np.concatenate([[-LARGEST, LARGEST], np.zeros(94_000), rare])
    _, bins = binned(values, np.arange(len(values)), 63)
    counts = np.bincount(bins)
    assert counts[bins[:3]].tolist() == [1, 1, 94_000]
    assert len(counts) == 63
    assert np.sort(counts)[-2] <= 110
