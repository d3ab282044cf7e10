"""A report's figures, drawn by the caller and its workers in turn.

This module does not import matplotlib, so that workers which have it can start at once.
"""

import gc
import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from typing import Any

from fastcs.core.threads import count_threads
from fastcs.report.drawn import Drawn
from fastcs.report.view import View
from fastcs.study.parcel import Parcel
from fastcs.study.workers import Workers

RENDERING = "fastcs.report.figures.rendering"  # what the workers import
_WORTH_WORKERS = 8  # figures: fewer are drawn before a new worker has made its imports
_MOST_WORKERS = 15
_drawing: "Drawing"  # in a worker


class Drawing:
    """Workers begin now, and go on until ``close``. ``workers`` were started in advance."""

    def __init__(self, view: View, n_jobs: int | None, workers: Workers | None = None) -> None:
        self.view, self._workers = view, workers
        self._turns, self._lock = count(), threading.Lock()
        self._taken: dict[int, Future[Any]] = {}
        n_workers = min(count_threads(n_jobs) - 1, _MOST_WORKERS)
        if n_workers and (workers or len(self._plans) >= _WORTH_WORKERS):
            self._workers = workers = workers or Workers(RENDERING)
            parcel = Parcel.of(view).in_file(workers.folder / "view")
            for _ in range(n_workers):
                threading.Thread(target=self._feed, args=(workers, parcel), daemon=True).start()

    def figures(self) -> list[Drawn]:
        """Draw what no worker has begun, and again what one has failed at or warned of."""
        while (turn := self._take_turn()) < len(self._plans):
            self._taken[turn].set_result(self.draw(turn))
        outcomes = (self._taken[turn].result() for turn in range(len(self._plans)))
        return [one if isinstance(one, Drawn) else self.draw(i) for i, one in enumerate(outcomes)]

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def draw(self, turn: int) -> Drawn:
        from fastcs.report.figures.catalogue import draw_planned
        from fastcs.report.figures.rendering import rendered

        return rendered(self._plans[turn], draw_planned(self.view, self._plans[turn]))

    @cached_property
    def _plans(self) -> list[Any]:
        from fastcs.report.figures.catalogue import planned_figures

        return list(planned_figures(self.view))

    def _take_turn(self) -> int:
        with self._lock:
            self._taken[turn := next(self._turns)] = Future()
        return turn

    def _feed(self, workers: Workers, parcel: Parcel) -> None:
        """It ends at the worker's first error, as when it is asked for a figure past the last."""
        with suppress(Exception):
            is_working = workers.call(partial(_load, parcel)) is None
            while is_working:
                turn, outcome = self._take_turn(), None
                try:
                    outcome = workers.call(partial(_draw, turn))
                finally:
                    self._taken[turn].set_result(outcome)
                is_working = isinstance(outcome, Drawn)


def _load(parcel: Parcel) -> None:
    global _drawing
    _drawing = Drawing(parcel.unpack(), 1)
    gc.freeze()
    gc.enable()


def _draw(turn: int) -> Drawn:
    with warnings.catch_warnings(action="error", category=UserWarning):
        return _drawing.draw(turn)
