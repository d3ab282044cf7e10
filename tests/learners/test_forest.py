import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from fastcs import CostForestClassifier, average_cost, save

X, y = make_classification(3000, 10, n_informative=5, flip_y=0.1, random_state=0)
train, test = slice(1500), slice(1500, None)


def fitted(X=X[train], y=y[train], **parameters):
    return CostForestClassifier({1: 5}, **{"random_state": 0} | parameters).fit(X, y)


@pytest.mark.parametrize("n_jobs", [2, 4, -1])
def test_threads_change_nothing(n_jobs):
    alone, threaded = fitted(min_cases=3), fitted(min_cases=3, n_jobs=n_jobs)
    np.testing.assert_array_equal(threaded.oob_proba_, alone.oob_proba_)
    np.testing.assert_array_equal(threaded.predict_proba(X), alone.predict_proba(X))


def test_another_seed_gives_another_forest():
    assert (fitted(random_state=1).oob_proba_ != fitted().oob_proba_).any()


def test_out_of_bag_probabilities_are_as_good_as_those_of_new_rows():
    forest = fitted()
    out_of_bag = np.mean((forest.oob_proba_[:, 1] - y[train]) ** 2)
    on_new_rows = np.mean((forest.predict_proba(X[test])[:, 1] - y[test]) ** 2)
    assert out_of_bag == pytest.approx(on_new_rows, rel=0.15)


def test_a_row_that_every_tree_saw_gets_the_class_shares():
    shares = fitted(n_estimators=1).oob_proba_
    assert np.isclose(shares[:, 1], y[train].mean()).mean() == pytest.approx(0.632, abs=0.001)


def test_it_costs_no_more_than_scikit_learns():
    peer = RandomForestClassifier(random_state=0).fit(X[train], y[train])
    theirs = average_cost(y[test], (peer.predict_proba(X[test])[:, 1] > 1 / 6) * 1, {1: 5})
    assert average_cost(y[test], fitted().predict(X[test]), {1: 5}) < 1.05 * theirs


@pytest.mark.parametrize("cells", [X[train, 0], pd.Categorical(np.arange(1500) % 7)])
def test_that_a_value_is_missing_can_decide_the_class(cells):
    rows = pd.DataFrame({"cells": pd.Series(cells).mask(y[train] == 1)})
    assert fitted(rows).score(rows, y[train]) == 1


def test_a_forest_grows_with_its_leaves_contents_and_not_with_the_classes(tmp_path):
    labels = np.random.default_rng(0).integers(200, size=1500)
    forest = fitted(y=labels, n_estimators=10)
    n_nodes = sum(len(tree.size) for tree in forest.trees_)
    assert sum(array.nbytes for tree in forest.trees_ for array in tree) < 50 * n_nodes
    save(forest, tmp_path / "forest.fastcs")
    assert (tmp_path / "forest.fastcs").stat().st_size < 50 * n_nodes
