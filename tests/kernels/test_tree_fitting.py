"""Whole fits of the compiled tree against its plain twin, on tables made to be awkward."""

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier
from fastcs.core.cost_table import CostTable
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import learn_schema
from fastcs.kernels.common import columns
from fastcs.kernels.common.sorting import RADIX
from fastcs.kernels.tree import cells, workspace
from tests.plain import tree as plain

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")


def random_problem(seed, n_rows=None):
    """Ties, missing values, every kind of column, and any of the tree's settings."""
    rng = np.random.default_rng(seed)
    n_rows = n_rows or int(rng.choice([12, 60, 100, 250]))
    n_classes = int(rng.choice([2, 2, 3, 5]))
    table, scores = {}, rng.gumbel(size=(n_rows, n_classes)) * rng.choice([0.3, 1])
    missing_share = rng.choice([0, 0, 0.05, 0.3])
    for name in "abcdef"[: rng.integers(1, 7)]:
        kind = rng.choice(["distinct", "tied", "category", "ordered"])
        n_levels = int(rng.choice([2, 3, 6, 12]))
        levels = rng.choice(n_levels, n_rows, p=rng.dirichlet(np.full(n_levels, 2)))
        scores += rng.normal(size=(n_levels, n_classes))[levels]
        cells = pd.Series(levels + rng.random(n_rows) if kind == "distinct" else levels**2 / 10)
        if kind in ("category", "ordered"):
            cells = pd.Series(pd.Categorical(levels, range(n_levels), ordered=kind == "ordered"))
        table[name] = cells.mask(rng.random(n_rows) < missing_share * rng.integers(2))
    labels = scores.argmax(axis=1)
    labels[:n_classes] = range(n_classes)
    costs = rng.choice([1, 1, 2, 5, 10], (n_classes, n_classes)) * (1 - np.eye(n_classes))
    settings = {
        "costs": costs if rng.random() < 0.7 else None,
        "cost_method": str(rng.choice(["c5", "c5", "instance_weight", "threshold", "none"])),
        "subsets": bool(rng.integers(2)),
        "min_cases": int(rng.choice([1, 2, 2, 5])),
        "confidence": float(rng.choice([0.05, 0.25, 0.25, 0.6])),
        "prune": bool(rng.random() < 0.8),
    }
    weights = rng.uniform(0.1, 3, n_rows) if rng.random() < 0.3 else None
    return pd.DataFrame(table), labels, weights, settings


def assert_same_as_plain(X, labels, weights, settings):
    schema, values = learn_schema(X)
    expected = plain.fit(
        np.asarray(values),
        [len(column.categories) for column in schema.columns],
        [column.kind == "ordered" for column in schema.columns],
        labels,
        labels.max() + 1,
        weights=weights,
        **settings,
    )
    tree = CostTreeClassifier(**settings).fit(X, labels, weights)
    assert tree.n_leaves_ == expected.n_leaves
    # Shuffled columns make combinations that training never saw, which reach the empty leaves.
    rng = np.random.default_rng(0)
    mixed = pd.DataFrame({name: X[name].sample(frac=1, random_state=rng).array for name in X})
    probe = pd.concat([X[:10], mixed[:30].mask(rng.random(mixed[:30].shape) < 0.1)])
    values = np.asarray(learn_schema(probe)[1])
    np.testing.assert_allclose(tree.predict_proba(probe), expected.predict_proba(values), atol=1e-5)
    np.testing.assert_array_equal(tree.predict(probe), expected.predict(values))


@pytest.mark.parametrize("seed", range(100))
def test_matches_the_plain_tree(seed):
    assert_same_as_plain(*random_problem(seed))


@pytest.mark.parametrize("seed", range(1000, 1006))
def test_matches_the_plain_tree_where_blocks_are_ruled_out(seed):
    X, labels, weights, settings = random_problem(seed, n_rows=2200)
    assert_same_as_plain(X, labels % 2, weights, settings | {"costs": None, "min_cases": 20})


@pytest.mark.parametrize("n_categories", [RADIX, RADIX + 1])
def test_matches_the_plain_tree_around_the_most_branches_that_keys_are_dealt_to(n_categories):
    rng = np.random.default_rng(0)
    codes, numbers = np.arange(2600) % n_categories, rng.random(2600)
    labels = (numbers > np.where(codes % 4 == 0, 0.5, codes % 2)).astype(int)
    X = pd.DataFrame({"a": pd.Categorical(codes), "b": numbers})
    tree = CostTreeClassifier(prune=False).fit(X, labels).tree_
    assert (tree.column[0], (tree.column == 1).sum() > 30) == (0, True)
    assert_same_as_plain(X, labels, None, {"prune": False})


@pytest.mark.parametrize("seed", range(40))
def test_rows_that_a_subtree_holds_count_as_if_they_were_sent(seed, monkeypatch):
    """With no row marked as complete, a trial sends all rows wherever one is shared out."""
    X, labels, weights, settings = random_problem(seed, n_rows=1500)
    X = X.mask(np.random.default_rng(seed).random(X.shape) < 0.04)
    held = CostTreeClassifier(**settings | {"prune": True}).fit(X, labels, weights)
    mark_known = columns._mark_known

    def with_none_complete(*arguments):
        known, complete = mark_known(*arguments)
        return known, 0 * complete

    monkeypatch.setattr(columns, "_mark_known", with_none_complete)
    sent = CostTreeClassifier(**settings | {"prune": True}).fit(X, labels, weights)
    for ours, theirs in zip(held.tree_, sent.tree_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_rows_of_a_shared_sort_give_the_tree_of_those_rows_alone(seed):
    X, labels, _, settings = random_problem(seed, n_rows=300)
    rows = np.r_[0:5, 5 + np.random.default_rng(seed).permutation(295)[:150]]
    alone = CostTreeClassifier(**settings).fit(X.iloc[rows], labels[rows])
    part = EncodedTable(*learn_schema(X)).take(rows)
    shared = CostTreeClassifier(**settings)._fit_encoded(
        part, labels[rows].astype(np.int32), alone.classes_, alone.cost_table_
    )
    for ours, theirs in zip(shared.tree_, alone.tree_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_what_is_kept_from_the_fit_before_changes_nothing(seed):
    """Each fit differs from the last in its costs, one label, one row or its weights."""
    X, labels, _, settings = random_problem(seed, n_rows=300)
    labels, classes = (labels % 2).astype(np.int32), np.arange(2)
    flipped, weights = labels ^ (np.arange(300) == 7), np.tile([0.5, 1.5], 100)
    rows, others = np.arange(200), np.arange(1, 201)
    shared = EncodedTable(*learn_schema(X))
    for part, y, ratio, weights_of_fit in [
        (rows, labels, 1, None),
        (rows, labels, 5, None),
        (rows[::-1], labels, 2, None),
        (rows, flipped, 2, None),
        (others, flipped, 2, None),
        (others, flipped, 2, weights),
        (others, flipped, 3, None),
    ]:
        arguments = (
            y[part],
            classes,
            CostTable(classes, np.array([[0.0, 1], [ratio, 0]])),
            weights_of_fit,
        )
        kept, fresh = (
            CostTreeClassifier(**settings)._fit_encoded(table.take(part), *arguments).tree_
            for table in (shared, EncodedTable(*learn_schema(X)))
        )
        for ours, theirs in zip(kept, fresh, strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(40))
def test_histograms_give_the_tree_of_sorted_keys_and_lists(seed, monkeypatch):
    X, labels, weights, settings = random_problem(seed, n_rows=1500)
    X, settings = X.round(1), settings | {"costs": {1: 1 + seed % 4}}
    counted = CostTreeClassifier(**settings).fit(X, labels % 2, weights)
    monkeypatch.setattr(cells, "MOST_VALUES", 0)
    monkeypatch.setattr(cells, "_MOST_WEIGHTS", 0)
    uncounted = CostTreeClassifier(**settings).fit(X, labels % 2, weights)
    for ours, theirs in zip(counted.tree_, uncounted.tree_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_stopping_for_memory_changes_nothing(seed, monkeypatch):
    X, labels, weights, settings = random_problem(seed, n_rows=400)
    roomy = CostTreeClassifier(**settings).fit(X, labels, weights)
    monkeypatch.setattr(workspace, "SPARE_AT_FIRST", 0)
    monkeypatch.setattr(workspace, "_CELLS_AT_FIRST", 0)
    cramped = CostTreeClassifier(**settings).fit(X, labels, weights)
    for ours, theirs in zip(cramped.tree_, roomy.tree_, strict=True):
        np.testing.assert_array_equal(ours, theirs)
