"""Rows down two-way splits, against a plain walk."""

import numpy as np
import pytest

from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, blank_tree
from fastcs.kernels.common.prediction import add_shares
from tests.plain.prediction import leaf_value

N_CODES = 6  # of column 0; the other two hold numbers
ROWS = np.arange(299, 0, -2, dtype=np.int32)


def random_table(rng):
    X = np.c_[rng.integers(N_CODES + 1, size=300), rng.integers(-3, 4, (300, 2))].astype(float)
    return np.where(rng.random(X.shape) < 0.15, np.nan, X)


def random_tree(rng, n_outputs):
    """Two-way splits, whose missing values go to either side or to both."""
    n_splits = rng.integers(12)
    nodes = np.arange(2 * n_splits + 1)
    column = np.where(nodes < n_splits, rng.integers(3, size=len(nodes)), LEAF)
    subsets = [np.sort(rng.permutation(N_CODES)[: rng.integers(1, 5) * (c == 0)]) for c in column]
    lengths = list(map(len, subsets))
    tree = blank_tree(len(nodes), sum(lengths), n_outputs)
    tree.column[:] = column
    tree.threshold[:] = rng.integers(-3, 3, len(nodes)) * (column > 0)
    tree.child_start[:] = np.minimum(2 * np.arange(len(nodes) + 1) + 1, len(nodes))
    tree.route_start[:] = np.cumsum([0, *lengths])
    tree.route_code[:] = np.concatenate(subsets)
    tree.route_child[:] = np.repeat(2 * nodes + 1, lengths)
    side = rng.integers(3, size=len(nodes))
    tree.missing_child[:] = np.where(
        (column == LEAF) | (side == 2), ALL_CHILDREN, 2 * nodes + 1 + side
    )
    tree.size[:] = rng.uniform(1, 5, len(nodes))
    tree.value[:] = rng.integers(-2, 3, tree.value.shape) / 4
    return tree


@pytest.mark.parametrize("seed", range(12))
def test_a_row_gets_the_shares_of_the_leaves_that_it_reaches(seed):
    rng = np.random.default_rng(seed)
    X, tree, sums = random_table(rng), random_tree(rng, 3), np.zeros((len(ROWS), 3))
    tree.value[:] = rng.dirichlet(np.ones(3), len(tree.size))
    add_shares(tree, as_matrix(X.T), ROWS, False, sums)
    np.testing.assert_allclose(sums, [leaf_value(tree, row) for row in X[ROWS]], atol=1e-12)
