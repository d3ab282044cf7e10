"""A model in training, round by round."""

from threading import Barrier

import numpy as np

from fastcs.kernels.boost.ensemble import Ensemble, count_scores
from fastcs.kernels.boost.growth import advance
from fastcs.kernels.boost.model import PackedTrees, concatenate, finished_trees
from fastcs.kernels.boost.workspace import BLOCK, NO_FOLD, BoostRows, Workspace
from fastcs.kernels.common.interrupts import stop_if_abandoned
from fastcs.kernels.common.threads import Threads

_LEAST_CLASS_WEIGHT = 1e-3  # a class with no rows still needs a finite score
_BINS_PER_CALL = 10**9  # read by one call of the kernel at most, which takes under a second
_BINS_PER_STRIPE = 2_000_000  # with fewer, a thread spends its time waiting for the others
_BINS_PER_CELL = 100  # likewise, in searching histograms, which each does for itself
_MOST_STRIPES = 16  # each adds up the histograms of all


def count_stripes(sample: BoostRows, n_threads: int) -> int:
    """How many threads are worth sharing one tree."""
    n_bins = len(sample.labels) * len(sample.table.about)
    worthwhile = n_bins // max(_BINS_PER_STRIPE, _BINS_PER_CELL * len(sample.table.cell_value))
    return max(1, min(n_threads, worthwhile, _MOST_STRIPES, len(sample.labels) // BLOCK))


class Booster:
    """Learns from the rows outside ``fold``, and keeps the scores of all rows up to date.

    Only with NO_FOLD does it keep its trees, and their gains by column.
    """

    def __init__(self, sample: BoostRows, n_classes: int, seed: int, fold: int = NO_FOLD) -> None:
        weights = sample.weights if fold == NO_FOLD else sample.weights * (sample.folds != fold)
        totals = np.bincount(sample.labels, weights, n_classes)
        logs = np.log(np.maximum(totals, _LEAST_CLASS_WEIGHT))
        self._base = np.diff(logs) if n_classes == 2 else logs - logs.mean()
        self._batches: list[PackedTrees] = []
        self.gains = np.zeros(len(sample.directions))
        self.scores = np.empty((count_scores(n_classes), len(sample.labels)), np.float32)
        self.scores[:] = self._base[:, None]
        self.n_rounds = 0
        self._seed, self._fold = seed, fold

    def ensemble(self) -> Ensemble:
        return Ensemble(self._base, concatenate(self._batches))

    def boost(self, n_rounds: int, stripes: list[Workspace], threads: Threads) -> None:
        """Add rounds, with a thread for each stripe. The stripes are free again afterwards."""
        table, n_scores = stripes[0].sample.table, len(self.scores)
        step_bins = self.scores.shape[1] * (len(table.about) + 4) + 50 * len(table.cell_value)
        n_steps = 1 if len(stripes) > 1 else max(1, _BINS_PER_CALL // step_bins)
        barrier = Barrier(len(stripes))

        def grow(work: Workspace) -> None:
            state = work.state[0]
            state.seed, state.fold = self._seed, self._fold
            state.tree = self.n_rounds * n_scores
            state.last_tree = state.tree + n_rounds * n_scores
            while state.tree < state.last_tree:
                state.n_finished = state.n_routes = 0
                while not advance(work, self.scores, n_steps):
                    stop_if_abandoned()
                    barrier.wait()
                stop_if_abandoned()
                if work is stripes[0] and self._fold == NO_FOLD:
                    self._batches.append(finished_trees(work, self.gains))

        try:
            threads.map(grow, stripes)
        finally:
            barrier.abort()  # or a stripe could wait for one that has failed
        self.n_rounds += n_rounds
