"""Rows through many sparse trees. One call serves them all: it costs more than a row does."""

from collections.abc import Sequence
from operator import is_
from typing import Any

import numpy as np
from numba import carray, njit, types, uint32, uint64, uintp

from fastcs.kernels.common.arrays import Floats, Ints, Longs
from fastcs.kernels.common.interrupts import stop_if_abandoned
from fastcs.kernels.common.matrix import Matrix
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.kernels.common.walking import GROUP, Walk, list_leaves, prepare_walk, walk_down
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.compiler import kernel, subroutine

_FEW_ROWS = 32  # do not repay a tree's jump tables
_WALKS_PER_CALL = 1_024  # Ctrl-C is answered between calls
_DTYPES = [np.int32 if kind == Ints else np.float64 for kind in SparseTree.__annotations__.values()]


class TreeList(list[SparseTree]):
    """A list that remembers where its trees' arrays lie, until it is changed or copied."""

    _listed: tuple[list[SparseTree], Longs, Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeList, (list(self),)

    def places(self) -> tuple[Longs, Any]:
        """Trees × fields × (address, length), and the arrays that must outlive their use."""
        listed = self._listed
        if listed is None or len(listed[0]) != len(self) or not all(map(is_, listed[0], self)):
            owners = [list(map(np.ascontiguousarray, tree, _DTYPES)) for tree in self]
            places = [
                [(array.ctypes.data, len(array)) for array in tree_arrays] for tree_arrays in owners
            ]
            listed = self._listed = list(self), np.array(places, np.int64), owners
        return listed[1:]


def add_leaf_shares(
    trees: Sequence[SparseTree], matrix: Matrix, rows: Ints, smoothed: bool, sums: Floats
) -> None:
    """Add each tree's class shares of a row to its row of ``sums``; if ``smoothed``, the tree's
    probabilities."""
    places, _owners = (trees if isinstance(trees, TreeList) else TreeList(trees)).places()
    step = _WALKS_PER_CALL // max(len(rows), 1) if len(rows) <= _FEW_ROWS else 1
    for start in range(0, len(places), step):
        stop_if_abandoned()
        _add_shares(places[start : start + step], matrix, rows, smoothed, sums)


@kernel(branchy=True)
def _add_shares(places: Longs, matrix: Matrix, rows: Ints, smoothed: bool, sums: Floats) -> None:
    largest, shares = 0, np.zeros(sums.shape[1] if smoothed else 0)
    for t in range(len(places)):
        largest = t if places[t, 0, 1] > places[largest, 0, 1] else largest
    walk = prepare_walk(_tree_at(places[largest]))
    for t in range(len(places)):
        # A walk's jump tables are those of one tree.
        _add_tree(_tree_at(places[t]), matrix, rows, walk, len(places) == 1, shares, sums)


@subroutine(forceinline=True)
def _add_tree(
    tree: Any, matrix: Matrix, rows: Ints, walk: Walk, jumps: bool, shares: Floats, sums: Floats
) -> None:
    """``shares`` is room for smoothing, or empty for none."""
    for start in range(0, len(rows), GROUP):
        group = rows[start : start + GROUP]
        if jumps:
            walk_down(tree, matrix, group, walk)
        for i in range(len(group)):
            n_leaves = list_leaves(tree, matrix, group[i], walk.ends[i] if jumps else 0, walk)
            row_sums = sums[uint64(start + i)]
            support = _add_leaves(tree, walk, n_leaves, shares if len(shares) else row_sums)
            if len(shares):
                _add_smoothed(tree, support, shares, row_sums)


@subroutine(forceinline=True)
def _add_leaves(tree: SparseTree, walk: Walk, n_leaves: int, shares: Floats) -> float:
    """Returns the training weight behind the shares."""
    support = 0.0
    for i in range(n_leaves):
        leaf, fraction = uint32(walk.leaves[i]), walk.leaf_fractions[i]
        first, end = uint32(tree.entry_start[leaf]), uint32(tree.entry_start[leaf + 1])
        weight = 0.0
        for entry in range(first, end):
            weight += tree.entry_weight[entry]
        support += fraction * weight
        for entry in range(first, end):
            shares[uint32(tree.entry_class[entry])] += fraction * tree.entry_weight[entry] / weight
    return support


@subroutine
def _add_smoothed(tree: SparseTree, support: float, shares: Floats, sums: Floats) -> None:
    """Leaves ``shares`` at 0, for the next row."""
    root_weight = total(tree.root_weights)
    for k in range(len(shares)):
        sums[k] += (support * shares[k] + tree.root_weights[k] / root_weight) / (support + 1)
        shares[k] = 0.0


@subroutine(allocates=True)
def _tree_at(places: Longs) -> Any:
    """It is walked as a Tree is."""
    return SparseTree(
        column=_ints(places, 0),
        threshold=_floats(places, 1),
        child_start=_ints(places, 2),
        route_start=_ints(places, 3),
        route_code=_ints(places, 4),
        route_child=_ints(places, 5),
        missing_child=_ints(places, 6),
        size=_floats(places, 7),
        entry_start=_ints(places, 8),
        entry_class=_ints(places, 9),
        entry_weight=_floats(places, 10),
        root_weights=_floats(places, 11),
    )


@subroutine(allocates=True)
def _ints(places: Longs, field: int) -> Ints:
    return carray(_pointer_to(places[field, 0]), places[field, 1], np.int32)


@subroutine(allocates=True)
def _floats(places: Longs, field: int) -> Floats:
    return carray(_pointer_to(places[field, 0]), places[field, 1], np.float64)


@njit(locals={"pointer": types.voidptr})
def _pointer_to(address: int) -> Any:
    pointer = uintp(address)  # the variable's type makes the cast
    return pointer  # noqa: RET504
