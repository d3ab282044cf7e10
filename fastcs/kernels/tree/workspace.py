"""All the memory of one fit. Kernels allocate none: they stop for more, and then carry on."""

from dataclasses import replace
from functools import cache

import numpy as np

from fastcs.kernels.common.arrays import (
    Bytes,
    Floats,
    Ints,
    Records,
    Shorts,
    Singles,
    Words,
    record_type,
)
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.tree.words import RADIX

NONE = -1  # no node, or no frame
SHORTFALL = 1e-5  # a weight reaches a minimum if it falls short by no more than this
EMPTY = 0.05  # a branch that receives less weight is empty
BATCH = 256  # the cuts that are estimated together
BLOCK = 16  # the rows that one bound can rule out
SPARE_AT_FIRST = 256  # nodes and frames
_MOST_TABULATED = 250_000
_CELLS_AT_FIRST = 50_000_000  # the most class weights of nodes
NONE_HELD, COMPLETE_HELD, ALL_HELD = range(3)  # see raising.py

STATE = record_type(
    subsets=np.bool_,
    min_cases=np.float64,
    n_rows=np.int64,
    confidence=np.float64,
    z=np.float64,  # the normal deviate for that confidence
    is_unit=np.bool_,  # every class weighs 1
    too_many_categories=np.int64,  # a column with this many is never tested
    most_branches=np.int64,  # of any one test
    n_nodes=np.int64,
    n_routes=np.int64,
    n_frames=np.int64,
    rows_visited=np.int64,  # summed over all visits to nodes
)

NODE = record_type(
    # The test. A row's *key* names its branch: 0 or 1 at a cut; its category's group where the
    # test has routes (n_routes for an unlisted category); else the category's code.
    column=np.int32,  # or LEAF
    cut=np.int32,  # the highest rank that goes to branch 0
    threshold=np.float64,
    first_route=np.int32,
    n_routes=np.int32,
    # Children are listed by rising key. A key with no child, or one of weight 0, is an empty leaf.
    first_child=np.int32,
    next_sibling=np.int32,
    key=np.int32,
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
    parent=np.int64,  # the frame whose test this is a branch of, or NONE
    start=np.int64,  # its stretch of Rows.list
    count=np.int64,
    share=np.float64,  # its part of the rows that miss the parent's tested value
    weight=np.float64,
    is_entered=np.bool_,
    is_leaf=np.bool_,  # and stays one, so that its rows are not looked at
    is_uniform=np.bool_,  # each row weighs what its class does
    # About its own test.
    column=np.int64,
    n_missing=np.int64,
    missing_excess=np.float64,  # those rows' weight beyond their cost-free weight
    estimate=np.float64,  # the errors of the branches that are done
    pool_size=np.float64,
    # Growth.
    information=np.float64,  # of its class weights
    weight_term=np.float64,  # its weight × the logarithm of that
    words_from=np.int64,
    words_start=np.int64,  # its stretch of Rows.words ...
    words_top=np.int64,  # ... and where the free space begins
    # Pruning.
    may_regrow=np.bool_,
    held=np.int64,  # which rows a trial does not send, since its subtree has weighed them
    candidate=np.int64,
)

# The best test on one column at the current node.
OFFER = record_type(
    gain=np.float64,
    split_info=np.float64,
    width=np.int64,
    below=np.int64,  # the words on each side of a cut
    above=np.int64,
    first_side=np.float64,  # the weight of each
    second_side=np.float64,
    highest=np.int64,  # the last word with a known value
    n_present=np.int64,  # the length of the column's list in Counts.present ...
    n_grouped=np.int64,  # ... and how many at its start the offer puts into groups
)


class Rows(Bundle):
    list: Words  # each node's rows are one stretch
    words: Words  # (sorted columns, capacity) the same rows in each column's order
    weight: Floats  # by row: its weight at the current node, 0 if it is no part of the fit
    class_weight: Floats  # of a whole row, where rows have no weights of their own
    cost_factor: Floats  # by class: what divides a weight to make it cost-free
    label: Shorts  # by row; NONE if it is no part of the fit
    marks: Words  # a bit for each row, so that a million of them stay in the cache
    branch: Bytes  # by row: the branch that it takes, among up to RADIX
    spare: Words
    tally: Words


class Draft(Bundle):
    """The tree while it changes. Node 0 is the root."""

    nodes: Records
    class_weights: Floats  # (nodes, classes)
    complete_weights: Floats  # the same for rows that miss no value; empty if no row misses one
    routes: Ints  # (routes, 2) a category's code and its key, by rising code


class Stack(Bundle):
    frames: Records
    class_weights: Floats  # (frames, classes)
    pools: Floats  # (frames, classes) the branches lighter than min_cases, together


class Scan(Bundle):
    """For the search of a sorted column."""

    classes: Floats  # (4, classes)
    blocks: Floats  # (2, blocks) the weight of both classes before each block
    bounds: Singles  # (3, blocks)
    cuts: Floats  # (3, BATCH) the weight of both classes to the left of a cut, and its place
    estimates: Singles  # (BATCH,)
    x_log_x: Floats  # for small whole numbers; only more than two classes use it


class Counts(Bundle):
    """For the search of unsorted columns. Weights and flags are all 0 between nodes."""

    weights: Floats  # (cells, classes)
    is_present: Bytes  # (cells,)
    present: Words  # (cells,) from a column's first cell on: its codes that have rows, as words
    group: Ints  # (cells,) the key that the column's offer gives a category


class Merging(Bundle):
    """For the search of subsets."""

    groups: Floats  # (categories, classes + 2) class weights, their total and their information
    losses: Floats  # (categories, categories)
    owner: Ints  # (categories,)
    log_stirling: Floats


class Workspace(Bundle):
    state: Records  # one STATE
    columns: Columns
    rows: Rows
    draft: Draft
    stack: Stack
    offers: Records
    scan: Scan
    counts: Counts
    merging: Merging | None  # None without subsets, whose search is then not compiled


def allocate(columns: Columns, n_classes: int, subsets: bool) -> Workspace:
    """A workspace for any number of fits, one after another, on rows of ``columns``.

    It is generous where growth is likely: a page costs nothing until it is touched, whereas an
    array that is enlarged is held twice.
    """
    n_columns, n_rows = columns.codes.shape
    n_cells = len(columns.cell_column)
    is_unsorted = columns.about["slot"] < 0
    most_categories = int(columns.about["n_categories"][is_unsorted].max(initial=0))
    state = np.zeros(1, STATE)
    state["subsets"] = subsets
    state["most_branches"] = most_branches = min(most_categories, n_rows) + 2
    n_words = (n_rows + 1) * (2 if columns.about["has_missing"].any() else 1)
    n_nodes = min(n_rows // 2, _CELLS_AT_FIRST // n_classes) + 2 * most_branches + SPARE_AT_FIRST
    n_frames = 2 * most_branches + SPARE_AT_FIRST
    n_blocks = n_rows // BLOCK + 18  # with room to round up to whole vectors
    return Workspace(
        state,
        columns,
        Rows(
            list=np.empty(n_rows, np.int64),
            words=np.empty((len(columns.order), n_words), np.int64),
            weight=np.empty(n_rows),
            class_weight=np.empty(n_classes),
            cost_factor=np.empty(n_classes),
            label=np.empty(n_rows, np.int16),
            marks=np.empty(n_rows // 64 + 1, np.int64),
            branch=np.empty(n_rows, np.uint8),
            spare=np.empty(n_rows + 1, np.int64),
            tally=np.empty(RADIX, np.int64),
        ),
        Draft(
            np.empty(n_nodes, NODE),
            np.empty((n_nodes, n_classes)),
            np.zeros((n_nodes if len(columns.complete_marks) else 0, n_classes)),
            np.empty((4 * most_branches, 2), np.int32),
        ),
        Stack(np.empty(n_frames, FRAME), *np.empty((2, n_frames, n_classes))),
        np.zeros(n_columns, OFFER),
        Scan(
            classes=np.empty((4, n_classes)),
            blocks=np.zeros((2, n_blocks)),
            bounds=np.empty((3, n_blocks), np.float32),
            cuts=np.zeros((3, BATCH + 2 * BLOCK)),
            estimates=np.empty(BATCH + 2 * BLOCK, np.float32),
            x_log_x=_x_log_x_table(min(n_rows, _MOST_TABULATED) if n_classes != 2 else 0),
        ),
        Counts(
            np.zeros((n_cells, n_classes)),
            np.zeros(n_cells, np.uint8),
            np.empty(n_cells, np.int64),
            np.empty(n_cells, np.int32),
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


def enlarge(work: Workspace) -> Workspace:
    """The same fit with room for its next step."""
    state = work.state[0]
    n_nodes, complete_weights = state.n_nodes + state.most_branches, work.draft.complete_weights
    draft = Draft(
        _with_room(work.draft.nodes, n_nodes),
        _with_room(work.draft.class_weights, n_nodes),
        _with_room(complete_weights, n_nodes if len(complete_weights) else 0),
        _with_room(work.draft.routes, state.n_routes + state.most_branches),
    )
    parts = work.stack.frames, work.stack.class_weights, work.stack.pools
    stack = Stack(*(_with_room(part, state.n_frames + state.most_branches) for part in parts))
    frame, words = work.stack.frames[state.n_frames - 1], work.rows.words
    if frame.words_top > words.shape[1]:
        words = np.empty((len(words), frame.words_top * 3 // 2), np.int64)
        words[:, : work.rows.words.shape[1]] = work.rows.words
    return replace(work, draft=draft, stack=stack, rows=replace(work.rows, words=words))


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
