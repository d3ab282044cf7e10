import pickle
from copy import deepcopy

import numpy as np
import pytest

from fastcs import CostForestClassifier
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.tree_list import add_leaf_shares


def forest_and_rows(seed):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.normal(size=(200, 3)), random.integers(9, size=200)])
    y = (X[:, 0] > 0) + X[:, 3] % 2
    X[random.random(X.shape) < 0.2] = np.nan
    forest = CostForestClassifier(n_estimators=40, categorical_features=[3], random_state=seed)
    return forest.fit(X, y), X


@pytest.mark.parametrize("smoothed", [False, True])
@pytest.mark.parametrize("n_rows", [0, 1, 30])
def test_a_few_rows_get_the_sums_that_they_get_among_many(n_rows, smoothed):
    forest, X = forest_and_rows(n_rows)
    matrix, rows = as_matrix(forest._encode(X).source.T), np.arange(200, dtype=np.int32)
    many, few = np.zeros((200, 3)), np.zeros((n_rows, 3))
    add_leaf_shares(forest.trees_, matrix, rows, smoothed, many)
    add_leaf_shares(forest.trees_, matrix, rows[:n_rows], smoothed, few)
    np.testing.assert_array_equal(few, many[:n_rows])
    np.testing.assert_allclose(many.sum(axis=1), 40)


def test_no_address_outlives_a_change_or_a_copy():
    (forest, X), (other, _) = forest_and_rows(0), forest_and_rows(1)
    before, expected = forest.predict_proba(X[:5]), other.predict_proba(X[:5])
    copies = deepcopy(forest), pickle.loads(pickle.dumps(forest))
    forest.trees_[:] = other.trees_
    np.testing.assert_array_equal(forest.predict_proba(X[:5]), expected)
    for copy in copies:
        assert copy.trees_._listed is None
        np.testing.assert_array_equal(copy.predict_proba(X[:5]), before)
