"""The fits that a run has yet to do, handed out in batches of a chosen duration."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastcs.study.fits import Batch, Fits, failed_batch
from fastcs.study.grid import Mask
from fastcs.study.plan import Plan
from fastcs.study.worker import TimedBatch
from fastcs.study.workers import Death

_MOST_FITS = 20_000  # in one batch
_MOST_BYTES = 16_000_000  # of one batch's predictions
_LEAST_SECONDS = 0.02


class Batches:
    """Work goes repeat by repeat, so that an unfinished study covers every cell.

    Within a fold, cells that share work are neighbours, and no batch ends between them. The pace is
    learned for each pair of data set and learner, and a batch ends at a pair whose pace is unknown.
    """

    def __init__(self, plan: Plan, wanted: Mask, deliver: Callable[[Batch], None]) -> None:
        self._deliver = deliver
        self._wanted, self._n_folds = wanted, wanted.shape[2]
        cells = plan.cell_traits()
        self._order, self._model, self._pair = cells.order, cells.model, cells.pair
        self._bytes, self._repeats_alike = cells.prediction_bytes, cells.repeats_alike
        shared = cells.shared_work[cells.order]
        self._end_of_shared = np.searchsorted(shared, shared, "right")

        to_fit = wanted.copy()
        to_fit[self._repeats_alike] &= wanted[self._repeats_alike].cumsum(axis=1) == 1
        self._queue = np.flatnonzero(to_fit[self._order].transpose(1, 2, 0))
        self._next = 0
        self._suspects: deque[Fits] = deque()
        self._deaths: set[tuple[int, ...]] = set()  # the first fits of suspects
        self._seconds, self._counts = np.zeros((2, self._pair.max() + 1))
        self._is_deadly = np.zeros(len(self._counts), bool)
        self.n_done = self.n_running = 0

    @property
    def n_waiting(self) -> int:
        return len(self._queue) - self._next + sum(fits.shape[1] for fits in self._suspects)

    def take(self, seconds: float, n_workers: int) -> Fits | None:
        """A batch of about so many seconds; less near the end, so that workers finish together."""
        if self._suspects:
            fits = self._suspects.popleft()
        elif self._next < len(self._queue):
            fits = self._cut(seconds, n_workers)
        else:
            return None
        self.n_running += fits.shape[1]
        return fits

    def finish(self, fits: Fits, outcome: TimedBatch | Death) -> None:
        self.n_running -= fits.shape[1]
        if isinstance(outcome, Death):
            self._find_culprit(fits, outcome)
            return
        pairs, n_pairs = self._pair[fits[0]], len(self._counts)
        self._seconds += np.bincount(pairs, outcome.seconds, n_pairs)
        self._counts += np.bincount(pairs, minlength=n_pairs)
        self._hand_over(outcome.batch)

    def _cut(self, seconds: float, n_workers: int) -> Fits:
        start, n_cells = self._next, len(self._order)
        is_known = (self._counts > 0) & ~self._is_deadly
        pace = np.where(is_known, self._seconds / self._counts.clip(1), np.inf)
        if is_known.any():
            seconds_left = self.n_waiting * self._seconds.sum() / self._counts.sum()
            seconds = np.clip(seconds_left / (3 * n_workers), _LEAST_SECONDS, seconds)
        n_ahead = 1 + int(min(_MOST_FITS, seconds / max(pace.min(), 1e-9)))
        cells = self._order[self._queue[start : start + n_ahead] % n_cells]
        shares = np.maximum(pace[self._pair[cells]] / seconds, self._bytes[cells] / _MOST_BYTES)
        last = self._queue[start + min(int(shares.cumsum().searchsorted(1)), len(cells) - 1)]
        end = last - last % n_cells + self._end_of_shared[last % n_cells]
        self._next = int(self._queue.searchsorted(end))
        fold, place = np.divmod(self._queue[start : self._next], n_cells)
        return np.array([self._order[place], *np.divmod(fold, self._n_folds)])

    def _find_culprit(self, fits: Fits, death: Death) -> None:
        """The batch's models are fitted again one by one, and one that kills again has failed.

        A first death proves nothing, since the system may end a worker for reasons of its own.
        """
        keys = np.array([self._model[fits[0]], fits[1], fits[2]])
        models = np.split(fits, 1 + np.flatnonzero(np.diff(keys).any(axis=0)), axis=1)
        pair = self._pair[fits[0, 0]]
        is_again = tuple(fits[:, 0]) in self._deaths or self._is_deadly[pair]
        if len(models) == 1 and (is_again or death.is_certain):
            self._is_deadly[pair] = True
            self._hand_over(failed_batch(fits, death.error))
        else:
            self._deaths.update(tuple(model[:, 0]) for model in models)
            self._suspects.extend(models)

    def _hand_over(self, batch: Batch) -> None:
        self.n_done += batch.fits.shape[1]
        if self._repeats_alike[batch.fits[0]].any():
            batch = self._for_all_repeats(batch)
        self._deliver(batch)

    def _for_all_repeats(self, batch: Batch) -> Batch:
        """A fit that would be the same in every repeat is done once, and stands for them all."""
        cell, repeat, fold = batch.fits
        is_own = np.arange(self._wanted.shape[1]) == repeat[:, None]
        stands_for: NDArray[np.bool_] = np.where(
            self._repeats_alike[cell, None], self._wanted[cell, :, fold], is_own
        )
        positions, repeats = stands_for.nonzero()
        batch = batch.take(positions)
        batch.fits[1] = repeats
        return batch
