"""The memory in which one thread grows one randomised tree after another."""

import numpy as np

from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Longs, Records, record_type
from fastcs.kernels.common.columns import UNSORTED, Columns
from fastcs.kernels.common.sorting import RADIX
from fastcs.kernels.forest.split_search import MOST_NUMBER_BINS, NARROW, SPLIT, Search
from fastcs.kernels.jit.bundles import Bundle

STATE = record_type(
    min_cases=np.float64,
    max_features=np.int64,
    random=np.uint64,
    n_nodes=np.int64,
    n_routes=np.int64,
    n_waiting=np.int64,
    cells_read=np.int64,  # since Python last had a turn
)

NODE = record_type(
    start=np.int32,  # its stretch of ``rows`` in the bag ...
    end=np.int32,
    oob_start=np.int32,  # ... and out of bag
    oob_end=np.int32,
    n_constant=np.int32,  # so many columns at the start of ``drawn`` are constant in it
    column=np.int32,  # or LEAF
    threshold=np.float64,
    first_child=np.int32,  # the second comes next
    missing_side=np.int32,  # 0 or 1
    first_route=np.int32,  # the categories that go to the first child
    n_routes=np.int32,
)


class ForestWorkspace(Bundle):
    state: Records  # one STATE
    columns: Columns
    narrow_ranks: Bytes  # Columns.codes in a quarter of the cache, for columns of few values
    row_with_rank: Ints  # (columns, ranks) for the numeric columns that may go into bins
    rows: Longs
    nodes: Records
    routes: Ints  # category codes
    waiting: Ints  # a stack of nodes
    drawn: Ints  # the columns, shuffled as they are drawn
    side_of_rank: Bytes  # all 1 between nodes
    votes: Floats  # (rows of the table, classes) summed over the trees with the row out of bag
    search: Search


def allocate(columns: Columns, weight: Floats, n_rows: int, n_classes: int) -> ForestWorkspace:
    """For trees on ``n_rows`` of the table's rows."""
    narrow_ranks = np.empty(columns.codes.shape, np.uint8)
    missing = columns.about["n_values"].astype(np.int32)[:, None]
    np.minimum(columns.codes, missing, out=narrow_ranks, casting="unsafe")
    n_bins = max(MOST_NUMBER_BINS, int(columns.about["n_categories"].max())) + 1
    return ForestWorkspace(
        state=np.zeros(1, STATE),
        columns=columns,
        narrow_ranks=narrow_ranks,
        row_with_rank=_rows_with_ranks(columns),
        rows=np.empty(n_rows, np.int64),
        nodes=np.empty(2 * n_rows, NODE),
        routes=np.empty(2 * n_bins, np.int32),
        waiting=np.empty(n_rows + 1, np.int32),
        drawn=np.empty(len(columns.about), np.int32),
        side_of_rank=np.ones(n_bins, np.uint8),
        votes=np.zeros((columns.codes.shape[1], n_classes)),
        search=Search(
            best=np.zeros(1, SPLIT),
            grouped=np.empty(n_bins, np.int64),
            keys=np.empty(n_rows + 1, np.int64),
            bins=np.zeros((n_bins, n_classes)),
            counts=np.zeros(8 * (NARROW + 1), np.int32),
            seen=np.zeros(NARROW // 32 + 1, np.int64),
            squares=np.zeros((n_bins, 2)),
            class_weights=np.empty(n_classes),
            first_side=np.empty(n_classes),
            weight=weight,
            spare=np.empty(n_rows + 1, np.int64),
            tally=np.empty(RADIX, np.int64),
        ),
    )


def _rows_with_ranks(columns: Columns) -> Ints:
    n_values, rows = columns.about["n_values"], np.arange(columns.codes.shape[1], dtype=np.int32)
    is_binned = (columns.about["slot"] != UNSORTED) & (n_values <= MOST_NUMBER_BINS)
    table = np.zeros((len(n_values), n_values[is_binned].max(initial=0) + 1), np.int32)
    for column in np.flatnonzero(is_binned):
        table[column, np.minimum(columns.codes[column], n_values[column])] = rows
    return table
