"""Wilson's edited nearest neighbours: remove a row that its three nearest neighbours outvote."""

import numpy as np
from scipy.spatial import KDTree

from fastcs.core.limits import MAX_NEIGHBOUR_ROWS, check_limit
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.interrupts import stop_if_abandoned
from fastcs.kernels.common.neighbours import offer_neighbours

_N_NEIGHBOURS = 3
_BLOCK = 256  # rows: their distances stay in the cache
_ROWS_PER_CELL = 40  # a k-d tree pays from so many rows for each of the 2^inputs corners
_LARGEST_GROUP = 16  # that it is asked to look past


def outvoted(table: EncodedTable, labels: Ints) -> tuple[np.ndarray, Floats]:
    """The rows to remove, and the share of each row's neighbours that have its label.

    Inputs are one-hot and scaled. Where all three disagree, the first class wins.
    """
    groups = np.arange(len(labels), dtype=np.int32) if table.groups is None else table.groups
    nearest = nearest_rows(one_hot(table, learn_scaling(table)), groups)
    votes = np.sort(np.where(nearest < 0, labels[:, None], labels[nearest]), axis=1)
    winners = np.where(votes[:, 1] == votes[:, 2], votes[:, 1], votes[:, 0])
    return winners != labels, (votes == labels[:, None]).mean(axis=1)


def nearest_rows(points: Floats, groups: Ints) -> Ints:
    """Rows × neighbours from other groups. Where there are too few, -1 stands for the rest."""
    (n_rows, n_inputs), largest = points.shape, np.bincount(groups).max()
    if n_rows >= _ROWS_PER_CELL << n_inputs and largest <= _LARGEST_GROUP:
        found = KDTree(points).query(points, _N_NEIGHBOURS + largest)[1]
        order = (groups[found] == groups[:, None]).argsort(axis=1, kind="stable")
        return np.take_along_axis(found, order[:, :_N_NEIGHBOURS], axis=1).astype(np.int32)
    check_limit("rows under the filter enn", n_rows, MAX_NEIGHBOUR_ROWS, 'Use "confident".')
    # With two more columns, one product gives the squared distances.
    norms, ones = (points**2).sum(axis=1), np.ones(n_rows)
    left, right = np.c_[points, norms, ones], np.c_[-2 * points, ones, norms]
    nearest = np.full((n_rows, _N_NEIGHBOURS), -1, np.int32)
    distances, farthest = np.full(nearest.shape, np.inf), np.full(n_rows, np.inf)
    groups = np.require(groups, np.int32, ["C", "W"])
    for row in range(0, n_rows, _BLOCK):
        stop_if_abandoned()
        for column in range(row, n_rows, _BLOCK):
            squares = left[row : row + _BLOCK] @ right[column : column + _BLOCK].T
            offer_neighbours(squares, row, column, groups, nearest, distances, farthest)
    return nearest
