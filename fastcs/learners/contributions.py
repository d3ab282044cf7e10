"""Each column's contribution to what a sum of trees gives a row: its Shapley value."""

from collections.abc import Iterable

import numpy as np
from joblib import effective_n_jobs

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.interrupts import stop_if_abandoned, stoppable
from fastcs.kernels.common.model import Tree
from fastcs.kernels.common.shapley import (
    Game,
    add_shapley_values,
    gather_columns,
    mark_blended_columns,
)
from fastcs.kernels.common.threads import Threads
from fastcs.learners.presorted import source_matrix

_CELLS_PER_PART = 2**16  # they and their sums stay in the cache from one tree to the next
_STEPS_PER_CALL = 10**8  # nodes × points × rows: Ctrl-C is answered between calls
_LEAST_ROWS = 32  # with fewer, the loops over rows are mostly overhead


def sum_contributions(
    games: Iterable[Game], table: EncodedTable, offset: float = 0, n_jobs: int | None = None
) -> Floats:
    """Rows × (columns + 1). The last is the base: ``offset`` plus the trees' mean outputs."""
    games, n_columns = list(games), len(table.schema.columns)
    out = np.empty((len(table), n_columns + 1))
    out[:, -1] = offset + sum(game.mean for game in games)
    n_threads = effective_n_jobs(n_jobs or 1)
    steps = max((len(game.output) * len(game.points) for game in games), default=1)
    size = min(_CELLS_PER_PART // n_columns, _STEPS_PER_CALL // steps, len(table) // n_threads + 1)
    size = max(size, _LEAST_ROWS)

    def explain_part(start: int) -> None:
        values = _columns_of(table, table.rows[start : start + size])
        sums = np.zeros_like(values)
        for game in games:
            stop_if_abandoned()
            add_shapley_values(game, values, sums)
        out[start : start + size, :-1] = sums.T

    starts = range(0, len(table), size)
    with Threads(max(1, min(n_threads, len(starts)))) as threads, stoppable(explain_part) as work:
        threads.map(work, starts)
    return out


def credit_blending(tree: Tree, table: EncodedTable, outputs: Floats, parts: Floats) -> None:
    """Make each row of the contributions ``parts`` add up to its entry of ``outputs``.

    C5.0 smooths a blend of leaves as a whole, which no sum over the leaves gives. The rest arises
    only when all the missing values that the row meets are known to be missing, so their columns
    share it equally, as Shapley's rule has it.
    """
    size = max(_CELLS_PER_PART // parts.shape[1], 1)
    for start in range(0, len(table), size):
        rows = slice(start, start + size)
        values = _columns_of(table, table.rows[rows])
        marks = np.zeros(values.shape, np.bool_)
        mark_blended_columns(tree, values, marks)
        rest = outputs[rows] - parts[rows].sum(axis=1)
        parts[rows, :-1] += (marks * (rest / np.maximum(marks.sum(axis=0), 1))).T


def _columns_of(table: EncodedTable, rows: Ints) -> Floats:
    values = np.empty((len(table.schema.columns), len(rows)))
    gather_columns(source_matrix(table), rows, values)
    return values
