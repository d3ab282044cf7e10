"""What a boosted tree is grown from, and the memory in which it grows.

Several threads can grow one tree. Each then has a stripe: a stretch of the rows, which it alone
partitions and adds to histograms. Sums of integers don't depend on how they are shared out, so all
stripes find the same splits, and the same as one thread would.
"""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.boost.binning import BinnedTable
from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Longs, Records, Singles, record_type
from fastcs.kernels.common.sorting import RADIX
from fastcs.kernels.jit.bundles import Bundle

BLOCK = 1024  # rows that are handled together; a stripe holds whole blocks
NO_FOLD = -1
MAX_FOLDS = 5
LANES = 16  # candidate splits are scored so many at a time
_BATCH_NODES = 8192  # after so many, the trees are handed over


class BoostSettings(NamedTuple):
    learning_rate: float
    max_leaves: int
    min_cases: float
    l2: float
    n_drawn: int  # the columns that a node chooses among
    random_cuts: bool = False  # a numeric column offers one cut, drawn at random, not its best


SETTINGS = record_type(**BoostSettings.__annotations__)

STATE = record_type(
    seed=np.int64,
    fold=np.int64,  # the one that is held out, or NO_FOLD
    tree=np.int64,  # the one being grown, counted over all rounds and classes
    last_tree=np.int64,  # the first that is not to be grown
    stage=np.int64,
    n_finished=np.int64,  # the trees in ``nodes``
    n_nodes=np.int64,
    n_routes=np.int64,
    spare_histogram=np.int64,
    gradient_unit=np.float64,  # what a step of the integers stands for
    hessian_unit=np.float64,
    dispersion=np.float64,  # Σg² / Σh: the gain to expect of a split that is made blindly
    stripe=np.int64,
    first_row=np.int64,
    last_row=np.int64,
    is_weighted=np.bool_,
)

NODE = record_type(
    sums=np.int64,  # of the packed gradients and Hessians
    size=np.float64,
    step=np.float64,  # its value, before the learning rate
    low=np.float64,  # the bounds on the steps in its subtree
    high=np.float64,
    gain=np.float64,  # of its best split, or 0
    first_sums=np.int64,  # of the rows up to that split's cut
    candidate=np.int64,  # that split's place in BinnedTable.about
    cut=np.int64,  # its last bin or, among categories, its last rank
    missing_side=np.int64,  # 0 or 1
    has_missing=np.bool_,  # if not, that side is a guess, for the held-out rows
    first_child=np.int64,  # 0 in a leaf; the second comes next
    first_route=np.int64,  # its stretch of Workspace.routes
    n_routes=np.int64,
    histogram=np.int64,
    start=np.int64,  # its stretch of Workspace.rows that are learned from ...
    end=np.int64,
    held_start=np.int64,  # ... and that are held out
    held_end=np.int64,
)

BLOCK_SUMS = record_type(gradients=np.float64, squares=np.float64, hessians=np.float64)


class BoostRows(Bundle):
    table: BinnedTable
    labels: Ints
    weights: Singles
    folds: Bytes  # each row's; all 0 if none is ever held out
    directions: Ints  # by column of the table: +1 or -1 where it is monotone, else 0


class Search(Bundle):
    """A column's candidate splits: the sums of the rows that each would send to one side."""

    merged: Longs  # the histogram over all stripes
    ceilings: Floats  # by varying column: the most that a split on it may gain
    gradients: Ints
    hessians: Ints
    penalties: Singles
    gains: Singles
    keys: Longs  # the categories in order: each one's rank, and its bin in the place of a row
    spare_keys: Longs
    tally: Longs
    log_factorials: Singles


class Workspace(Bundle):
    """One stripe's. The arrays by row, the block sums and the histograms belong to all stripes."""

    state: Records  # one STATE
    settings: Records  # one SETTINGS
    sample: BoostRows
    probabilities: Singles  # (scores, rows) at the start of the round
    gradients: Longs  # by row: the gradient above the Hessian, 32 bits each
    rows: Ints
    spare_rows: Ints  # in the first score's probabilities, which are spent before a tree grows
    block_sums: Records
    histograms: (
        Longs  # (stripes, histograms, cells + 1) cumulated; the last entry is the rows' weight
    )
    nodes: Records  # (trees, nodes) of NODE
    n_nodes: Ints  # of each finished tree
    routes: Ints  # the code of each category in a node, doubled, plus its side
    side_of_bin: Bytes
    gathered: Longs  # (2, BLOCK + 1) some rows' gradients, and a word of their bins
    softmax: Singles  # (2, BLOCK) some rows' highest score, and their sum of exponentials
    search: Search


def allocate(
    sample: BoostRows, n_scores: int, settings: BoostSettings, n_stripes: int
) -> list[Workspace]:
    about, n_rows = sample.table.about, len(sample.labels)
    n_cells, n_blocks = sample.table.by_row.n_cells + 1, -(-n_rows // BLOCK)
    max_leaves = max(1, min(settings.max_leaves, int(n_rows / settings.min_cases)))
    stored = np.array([settings._replace(max_leaves=max_leaves)], SETTINGS)
    n_trees = max(1, _BATCH_NODES // (2 * max_leaves))
    room = about["n_bins"].max(initial=MAX_FOLDS) + 1 + LANES
    probabilities = np.empty((n_scores, n_rows), np.float32)
    common = (
        probabilities,
        np.empty(n_rows, np.int64),
        np.empty(n_rows, np.int32),
        probabilities[0].view(np.int32),
        np.empty(n_blocks, BLOCK_SUMS),
        np.empty((n_stripes, max_leaves + 1, n_cells), np.int64),
    )

    def stripe(i: int) -> Workspace:
        state = np.zeros(1, STATE)
        state["stripe"], state["first_row"] = i, i * n_blocks // n_stripes * BLOCK
        state["last_row"] = min((i + 1) * n_blocks // n_stripes * BLOCK, n_rows)
        state["is_weighted"] = (sample.weights != 1).any()
        search = Search(
            merged=np.empty(n_cells, np.int64),
            ceilings=np.empty(len(about)),
            gradients=np.zeros(room, np.int32),
            hessians=np.zeros(room, np.int32),
            penalties=np.zeros(room, np.float32),
            gains=np.empty(room, np.float32),
            keys=np.empty(room, np.int64),
            spare_keys=np.empty(room, np.int64),
            tally=np.empty(RADIX, np.int64),
            log_factorials=np.log(np.arange(room).clip(1)).cumsum().astype(np.float32),
        )
        return Workspace(
            state,
            stored,
            sample,
            *common,
            nodes=np.empty((n_trees, 2 * max_leaves - 1), NODE),
            n_nodes=np.empty(n_trees, np.int32),
            routes=np.empty(max_leaves * room + 16 * _BATCH_NODES, np.int32),
            side_of_bin=np.empty(room, np.uint8),
            gathered=np.zeros((2, BLOCK + 1), np.int64),
            softmax=np.empty((2, BLOCK), np.float32),
            search=search,
        )

    return [stripe(i) for i in range(n_stripes)]
