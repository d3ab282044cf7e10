"""What the tree and the forest share: a table's one sort, and the importance of its columns."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.columns import Columns, index_columns
from fastcs.kernels.common.matrix import Matrix, as_matrix
from fastcs.kernels.common.model import LEAF, Tree
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.kernels.tree.fitting import PrunedTrees


def sorted_columns(table: EncodedTable) -> Columns:
    """Of the whole source: ``table.rows`` says which rows count."""
    return table.shared(_index)


def pruned_trees(table: EncodedTable) -> PrunedTrees:
    return table.shared(_pruned_trees)


def source_matrix(table: EncodedTable) -> Matrix:
    return table.shared(_matrix)


def column_importances(trees: Sequence[Tree | SparseTree], n_columns: int) -> Floats:
    """Each column's part of the information that the trees' splits gain; all 0 without a split."""
    gains = np.zeros(n_columns)
    for tree in trees:
        weights = tree.value
        shares = weights / weights.sum(axis=1, keepdims=True)
        information = -tree.size * xlogy(shares, shares).sum(axis=1)
        splits = np.flatnonzero(tree.column != LEAF)
        if len(splits):
            gain = information[splits] - np.add.reduceat(information, tree.child_start[splits])
            gains += np.bincount(tree.column[splits], np.maximum(gain, 0), n_columns)
    return gains / (gains.sum() or 1)


def _index(table: EncodedTable) -> Columns:
    schema = table.schema
    # A column of categories that declares none has only missing values, like an empty numeric one.
    n_categories = [len(column.categories) for column in schema.columns]
    return index_columns(
        source_matrix(table), n_categories, [c.kind == "ordered" for c in schema.columns]
    )


def _pruned_trees(table: EncodedTable) -> PrunedTrees:
    return PrunedTrees(sorted_columns(table))


def _matrix(table: EncodedTable) -> Matrix:
    return as_matrix(table.source.T)
