"""All the memory of one fit. Kernels allocate none: they stop for more, and then carry on."""

from dataclasses import replace
from functools import cache

import numpy as np

from fastcs.kernels.common.arrays import (
    Bytes,
    Floats,
    Ints,
    Longs,
    Records,
    Shorts,
    Singles,
    record_type,
)
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.common.sorting import RADIX
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.tree.cells import MOST_VALUES, Cells
from fastcs.kernels.tree.estimates import PADDING

NONE = -1  # no node, or no frame
EMPTY = 0.05  # a branch that receives less weight is empty
BLOCK = 16  # the rows that one bound can rule out
SPARE_AT_FIRST = 256  # nodes and frames
N_HISTOGRAMS = 7  # the root's own, and those that nodes on one path keep for their largest branch
SMALL_TABLE = 1_000_000  # cells: up to here, a workspace is worth keeping for the next fit
_MOST_TABULATED = 250_000
_CELLS_AT_FIRST = 50_000_000  # the most class weights of nodes
NONE_HELD, COMPLETE_HELD, ALL_HELD = range(3)  # see pruning.py

STATE = record_type(
    subsets=np.bool_,
    prune=np.bool_,
    min_cases=np.float64,
    n_rows=np.int64,
    confidence=np.float64,
    z=np.float64,  # the normal deviate for that confidence
    is_uniform=np.bool_,  # no row has a weight of its own
    is_unit=np.bool_,  # every class weighs 1
    too_many_categories=np.int64,  # a column with this many is never split on
    most_branches=np.int64,  # of any one split
    n_nodes=np.int64,
    n_routes=np.int64,
    n_frames=np.int64,
    rows_visited=np.int64,  # summed over all visits to nodes
)

NODE = record_type(
    # The split. A row's *outcome* names its branch: 0 or 1 at a threshold; its category's group
    # where the split has routes (n_routes for an unlisted category); else the category's code.
    column=np.int32,  # or LEAF
    last_rank=np.int32,  # the highest rank that goes to branch 0
    threshold=np.float64,
    first_route=np.int32,
    n_routes=np.int32,
    # Children come by rising outcome. An absent child, or one of weight 0, is an empty leaf.
    first_child=np.int32,
    next_sibling=np.int32,
    outcome=np.int32,
    label=np.int16,
    empty_label=np.int16,  # the label of those empty leaves
    weight=np.float64,
    # Left by pruning, for the trial of raising this subtree.
    estimate=np.float64,
    start=np.int32,
    count=np.int32,
    is_current=np.bool_,  # pruning has just visited the whole subtree
    shares_rows=np.bool_,  # some row goes down several of its branches, at any depth
)

# A node being visited, or a branch that waits for its turn.
FRAME = record_type(
    task=np.int64,
    node=np.int64,
    parent=np.int64,  # the frame whose split this is a branch of, or NONE
    start=np.int64,  # its stretch of RowState.list
    count=np.int64,
    share=np.float64,  # its part of the rows that miss the value of the parent's split
    weight=np.float64,
    is_entered=np.bool_,
    is_leaf=np.bool_,  # and stays one, so that its rows are not looked at
    is_uniform=np.bool_,  # each row weighs what its class does
    # About its own split.
    column=np.int64,
    n_missing=np.int64,
    missing_excess=np.float64,  # those rows' weight beyond their cost-free weight
    estimate=np.float64,  # the errors of the branches that are done
    pool_size=np.float64,
    # Growth.
    information=np.float64,  # of its class weights
    weight_term=np.float64,  # its weight × the logarithm of that
    error=np.float64,  # of the branches that are done, as they were grown
    histogram=np.int64,  # which one it uses
    inherits=np.bool_,  # its parent's counts are still in there
    counted_weight=np.float64,  # of the node whose rows were last counted into it
    keys_from=np.int64,
    keys_start=np.int64,  # its stretch of RowState.keys ...
    keys_top=np.int64,  # ... and where the free space begins
    # Pruning.
    may_regrow=np.bool_,
    held=np.int64,  # which rows a trial does not send, since its subtree has weighed them
    largest=np.int64,
)

# The best split on one column at the current node.
CANDIDATE = record_type(
    gain=np.float64,
    split_info=np.float64,  # NaN if it is yet to be computed from the sides
    width=np.int64,
    below=np.int64,  # the keys on each side of a threshold
    above=np.int64,
    first_side=np.float64,  # the weight of each
    second_side=np.float64,
    lowest=np.int64,  # the first and last keys with a known value
    highest=np.int64,
    n_grouped=np.int64,  # the categories at the start of Counts.present that it puts into groups
)


class RowState(Bundle):
    list: Longs  # each node's rows are one stretch
    keys: Longs  # (keyed columns, capacity) the same rows in each column's order
    root_keys: Longs  # a copy of the root's, for the next fit; without room if the table is large
    weight: Floats  # by row: its weight at the current node, 0 if it is no part of the fit
    class_weight: Floats  # of a whole row, where rows have no weights of their own
    cost_factor: Floats  # by class: what divides a weight to make it cost-free
    label: Shorts  # by row; NONE if it is no part of the fit
    marks: Longs  # a bit for each row, so that a million stay in the cache. 0 between uses
    branch: Bytes  # by row: the branch that it takes, among up to RADIX
    spare: Longs
    tally: Longs


class LinkedTree(Bundle):
    """The tree while it changes. Node 0 is the root."""

    nodes: Records
    class_weights: Floats  # (nodes, classes)
    complete_weights: Floats  # the same for rows that miss no value; empty if no row misses one
    routes: Ints  # (routes, 2) a category's code and its outcome, by rising code


class Stack(Bundle):
    frames: Records
    class_weights: Floats  # (frames, classes)
    pools: Floats  # (frames, classes) the branches lighter than min_cases, together


class Scan(Bundle):
    """For the search of thresholds."""

    classes: Floats  # (4, classes)
    blocks: Floats  # (2, blocks) the weight of both classes before each block
    rounded_blocks: Singles
    bounds: Singles  # (3, blocks)
    splits: Floats  # (2, splits) the weight of both classes to the left of a split
    rounded_splits: Singles
    places: Longs  # (splits,)
    estimates: Singles  # (splits,)
    x_log_x: Floats  # for small whole numbers; only more than two classes use it


class Counts(Bundle):
    """The histograms, one after another, and then cells for any one listed column."""

    weights: Floats  # (cells, classes)
    n_rows: Ints  # (cells,)
    present: Longs  # from a column's first cell on: its codes or ranks that have rows
    group: Ints  # likewise: the outcome that the column's candidate gives a category


class Merging(Bundle):
    """For the search of subsets."""

    groups: Floats  # (categories, classes + 2) weight, information and class weights
    losses: Floats  # (categories, categories)
    owner: Ints  # (categories,)
    log_stirling: Floats


class TreeWorkspace(Bundle):
    state: Records  # one STATE
    columns: Columns
    cells: Cells
    rows: RowState
    tree: LinkedTree
    stack: Stack
    candidates: Records
    scan: Scan
    counts: Counts
    merging: Merging | None  # None without subsets, whose search is then not compiled


def allocate(columns: Columns, cells: Cells, n_classes: int, subsets: bool) -> TreeWorkspace:
    """A workspace for any number of fits, one after another, on rows of ``columns``.

    It is generous where growth is likely: a page costs nothing until it is touched, whereas an
    array that is enlarged is held twice.
    """
    n_columns, n_rows = columns.codes.shape
    is_small = columns.codes.size <= SMALL_TABLE
    is_unsorted = columns.about["slot"] < 0
    most_categories = int(columns.about["n_categories"][is_unsorted].max(initial=0))
    state = np.zeros(1, STATE)
    state["subsets"] = subsets
    state["most_branches"] = most_branches = min(most_categories, n_rows) + 2
    n_keys = (n_rows + 1) * (2 if columns.about["has_missing"].any() else 1)
    n_nodes = min(n_rows // 2, _CELLS_AT_FIRST // n_classes) + 2 * most_branches + SPARE_AT_FIRST
    n_frames = 2 * most_branches + SPARE_AT_FIRST
    n_blocks, n_splits = n_rows // BLOCK + 2 + PADDING, MOST_VALUES + 1 + PADDING
    n_counts = N_HISTOGRAMS * len(cells.key) + most_categories + 1
    return TreeWorkspace(
        state,
        columns,
        cells,
        RowState(
            list=np.empty(n_rows, np.int64),
            keys=np.empty((len(cells.keyed), n_keys), np.int64),
            root_keys=np.empty((len(cells.keyed), (n_rows + 1) * is_small), np.int64),
            weight=np.empty(n_rows),
            class_weight=np.empty(n_classes),
            cost_factor=np.empty(n_classes),
            label=np.empty(n_rows, np.int16),
            marks=np.zeros(n_rows // 64 + 1, np.int64),
            branch=np.empty(n_rows, np.uint8),
            spare=np.empty(n_rows + 1, np.int64),
            tally=np.empty(RADIX, np.int64),
        ),
        LinkedTree(
            np.empty(n_nodes, NODE),
            np.empty((n_nodes, n_classes)),
            np.zeros((n_nodes if len(columns.complete_marks) else 0, n_classes)),
            np.empty((4 * most_branches, 2), np.int32),
        ),
        Stack(np.empty(n_frames, FRAME), *np.empty((2, n_frames, n_classes))),
        np.zeros(n_columns, CANDIDATE),
        Scan(
            classes=np.empty((4, n_classes)),
            blocks=np.zeros((2, n_blocks)),
            rounded_blocks=np.zeros((2, n_blocks), np.float32),
            bounds=np.empty((3, n_blocks), np.float32),
            splits=np.zeros((2, n_splits)),
            rounded_splits=np.zeros((2, n_splits), np.float32),
            places=np.empty(n_splits, np.int64),
            estimates=np.empty(n_splits, np.float32),
            x_log_x=_x_log_x_table(min(n_rows, _MOST_TABULATED) if n_classes != 2 else 0),
        ),
        Counts(
            np.zeros((n_counts, n_classes)),
            np.zeros(n_counts, np.int32),
            np.empty(cells.n_cells, np.int64),
            np.empty(cells.n_cells, np.int32),
        ),
        _merging(most_categories, n_classes) if subsets else None,
    )


def _merging(n_groups: int, n_classes: int) -> Merging:
    return Merging(
        np.empty((n_groups, n_classes + 2)),
        np.empty((n_groups, n_groups)),
        np.empty(n_groups, np.int32),
        _log_stirling_table(1 << n_groups.bit_length()),
    )


def enlarge(work: TreeWorkspace) -> TreeWorkspace:
    """The same fit with room for its next step."""
    state = work.state[0]
    n_nodes, complete_weights = state.n_nodes + state.most_branches, work.tree.complete_weights
    tree = LinkedTree(
        _with_room(work.tree.nodes, n_nodes),
        _with_room(work.tree.class_weights, n_nodes),
        _with_room(complete_weights, n_nodes if len(complete_weights) else 0),
        _with_room(work.tree.routes, state.n_routes + state.most_branches),
    )
    parts = work.stack.frames, work.stack.class_weights, work.stack.pools
    stack = Stack(*(_with_room(part, state.n_frames + state.most_branches) for part in parts))
    frame, keys = work.stack.frames[state.n_frames - 1], work.rows.keys
    if frame.keys_top > keys.shape[1]:
        keys = np.empty((len(keys), frame.keys_top * 3 // 2), np.int64)
        keys[:, : work.rows.keys.shape[1]] = work.rows.keys
    return replace(work, tree=tree, stack=stack, rows=replace(work.rows, keys=keys))


def _with_room(array: Records, length: int) -> Records:
    if len(array) >= length:
        return array
    larger = np.empty((length * 3 // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def _x_log_x_table(largest: int) -> Floats:
    x = np.arange(largest + 1.0)
    x[1:] *= np.log2(x[1:])
    return x


@cache
def _log_stirling_table(size: int) -> Floats:
    """lg S(n, k): how many ways there are to put n values into k groups."""
    table = np.full((size, size), -np.inf)
    table[0, 0] = 0
    log_k = np.log2(np.arange(1, size))
    for n in range(1, size):
        table[n, 1:] = np.logaddexp2(table[n - 1, :-1], log_k + table[n - 1, 1:])
    return table
