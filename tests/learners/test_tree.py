import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier, SaturationWarning, add_label_noise, load_dataset
from fastcs.core.cost_table import CostTable
from fastcs.core.errors import InputError
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import learn_schema
from tests.export.samples import chain_tree


def depth_of(tree):
    depth, level = 0, (0, 1)
    while (level := tuple(tree.child_start[list(level)]))[0] < level[1]:
        depth += 1
    return depth


def test_a_tree_grows_deeper_than_any_stack_allows():
    # Runs of alternating classes, of which the best cut only ever peels off one.
    rows = np.repeat(np.arange(3000.0), 30)[:, None]
    tree = CostTreeClassifier().fit(rows, rows[:, 0] % 2)
    assert depth_of(tree.tree_) == 2999
    assert tree.score(rows[::30], rows[::30, 0] % 2) == 1


def test_ten_thousand_levels_pickle_and_predict():
    tree = pickle.loads(pickle.dumps(chain_tree(10_000)))
    assert depth_of(tree.tree_) == 10_000
    assert tree.predict([[9998], [9999]]).tolist() == [0, 1]
    root = tree.tree_.value[0]
    assert tree.predict_proba([[np.nan]])[0] == pytest.approx(root / root.sum())


def test_a_saturated_tree_warns_and_names_the_remedy():
    X, y = load_dataset("wdbc")
    with pytest.warns(SaturationWarning, match="every training row the class 'M'.*NoiseAware"):
        CostTreeClassifier({"M": 10}).fit(X, add_label_noise(y, 0.45, random_state=0))
    with warnings.catch_warnings(action="error"):
        CostTreeClassifier({"M": 10}).fit(X, y)


def test_none_ignores_costs_and_the_other_methods_miss_fewer():
    X, y = load_dataset("wdbc")
    y = add_label_noise(y, 0.05, random_state=0)
    blind = CostTreeClassifier().fit(X, y).predict(X)
    np.testing.assert_array_equal(
        CostTreeClassifier({"M": 15}, cost_method="none").fit(X, y).predict(X), blind
    )
    for method in ("c5", "instance_weight", "threshold"):
        decisions = CostTreeClassifier({"M": 15}, cost_method=method).fit(X, y).predict(X)
        assert (decisions == "M").sum() > (blind == "M").sum()


def test_threads_that_share_a_table_and_its_memory_get_their_own_trees():
    X, y = load_dataset("wdbc")
    table = EncodedTable(*learn_schema(X.mask(np.random.default_rng(0).random(X.shape) < 0.1)))

    def fit(seed, table):
        rows = np.random.default_rng(seed).random(len(y)) < 0.6
        labels = (y == "M").to_numpy(np.int32)[rows]
        costs = CostTable(np.arange(2), np.array([[0, 1.0], [1 + seed % 3, 0]]))
        return (
            CostTreeClassifier()._fit_encoded(table.take(rows), labels, np.arange(2), costs).tree_
        )

    with ThreadPoolExecutor(4) as pool:
        for seed, shared in enumerate(pool.map(fit, range(40), [table] * 40)):
            alone = fit(seed, EncodedTable(table.schema, table.source))
            np.testing.assert_equal(tuple(shared), tuple(alone))


def test_dates_booleans_and_text_need_no_preparation():
    days = pd.Series(pd.date_range("2024-01-01", periods=80))
    X = pd.DataFrame({"day": days, "flag": [True, False] * 40, "text": ["a", "b", None, "c"] * 20})
    y = (days > "2024-02-09") & X["flag"]
    tree = CostTreeClassifier().fit(X, y)
    assert tree.score(X, y) == 1
    assert "2024-02-" in tree.to_text()


def test_subsets_of_too_many_categories_are_refused():
    X = pd.DataFrame({"town": [f"t{i}" for i in range(1001)]})
    with pytest.raises(InputError, match="1,001 categories in column 'town'"):
        CostTreeClassifier(subsets=True).fit(X, np.arange(1001) % 2)
