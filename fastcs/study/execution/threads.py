"""Running a study's tasks on the threads of this machine.

The calling thread fits nothing. It hands on the rows that have arrived a few times a second, so
that a fit is stored, and Ctrl-C is answered, however long the other fits take.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from threading import Condition, Event, Lock, Thread

import sklearn
from threadpoolctl import ThreadpoolController

from fastcs.kernels.common.interrupts import stoppable
from fastcs.study.design.grid import Task
from fastcs.study.design.plan import Plan
from fastcs.study.execution.conditions import WarningTally, fitting_conditions
from fastcs.study.execution.fitting import Fitter
from fastcs.study.results.fits import Extras, FitRow

Deliver = Callable[[list[FitRow]], None]

TICK_SECONDS = 0.25
_GRACE_SECONDS = 0.5  # how long an interrupted run waits for the fits under way
_MOST_WAITING_BYTES = 16_000_000  # of predictions: past these, fits wait for the store


def run_in_threads(
    plan: Plan, tasks: Iterator[Task], deliver: Deliver, tally: WarningTally, n_threads: int
) -> None:
    with fitting_conditions(tally) as openmp:
        pool = _WorkerPool(Fitter(plan), tasks, openmp)
        with stoppable(pool.work) as work:
            # Daemons, so that a long fit does not keep an interrupted program alive.
            threads = [Thread(target=work, daemon=True) for _ in range(n_threads)]
            try:
                for thread in threads:
                    thread.start()
                while not (_join(threads, TICK_SECONDS) or pool.stop.is_set()):
                    deliver(pool.collect())
            finally:
                pool.stop.set()
                _join(threads, _GRACE_SECONDS)
                deliver(pool.collect())
    if pool.failure is not None:
        raise pool.failure


class _WorkerPool:
    def __init__(self, fitter: Fitter, tasks: Iterator[Task], openmp: ThreadpoolController) -> None:
        self._fitter = fitter
        self._tasks = tasks
        self._openmp = openmp
        self._settings = sklearn.get_config()
        self._lock = Lock()
        self._rows: deque[FitRow] = deque()
        self._waiting_bytes = 0
        self._collected = Condition()
        self.stop = Event()
        self.failure: BaseException | None = None

    def work(self) -> None:
        try:
            # Both of these are settings of one thread.
            with self._openmp.limit(limits=1), sklearn.config_context(**self._settings):
                while (task := self._next_task()) is not None:
                    for row in self._fitter.run(task):
                        self._rows.append(row)
                        if row[-1]:
                            self._wait_for_room(row[-1])
                        if self.stop.is_set():
                            return
        except BaseException as failure:
            self.failure = self.failure or failure  # the first, not that of an abandoned fit
            self.stop.set()

    def collect(self) -> list[FitRow]:
        with self._collected:
            self._waiting_bytes = 0
            self._collected.notify_all()
            return [self._rows.popleft() for _ in range(len(self._rows))]

    def _wait_for_room(self, extras: Extras) -> None:
        with self._collected:
            self._waiting_bytes += sum(len(content) for _, content in extras)
            while self._waiting_bytes > _MOST_WAITING_BYTES and not self.stop.is_set():
                self._collected.wait(TICK_SECONDS)

    def _next_task(self) -> Task | None:
        with self._lock:
            return next(self._tasks, None)


def _join(threads: list[Thread], seconds: float) -> bool:
    """Wait so long at most, and say whether all threads have ended."""
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
