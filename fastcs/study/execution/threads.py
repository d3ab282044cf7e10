"""Running a study's tasks on the threads of this machine.

The calling thread fits nothing. It hands on the rows that have arrived a few times a second, so
that a fit is stored, and Ctrl-C is answered, however long the other fits take.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from threading import Event, Lock, Thread

import sklearn
from threadpoolctl import ThreadpoolController

from fastcs.study.design.grid import Row, Task
from fastcs.study.execution.conditions import WarningTally, fitting_conditions
from fastcs.study.execution.fitting import Fitter, Plan

Deliver = Callable[[list[Row]], None]

TICK_SECONDS = 0.25
_GRACE_SECONDS = 0.5  # how long an interrupted run waits for the fits under way


def run_in_threads(
    plan: Plan, tasks: Iterator[Task], deliver: Deliver, tally: WarningTally, n_threads: int
) -> None:
    with fitting_conditions(tally) as openmp:
        crew = _Crew(Fitter(plan), tasks, openmp)
        # Daemons, so that a long fit does not keep an interrupted program alive.
        threads = [Thread(target=crew.work, daemon=True) for _ in range(n_threads)]
        try:
            for thread in threads:
                thread.start()
            while not (_join(threads, TICK_SECONDS) or crew.stop.is_set()):
                deliver(crew.collect())
        finally:
            crew.stop.set()
            _join(threads, _GRACE_SECONDS)
            deliver(crew.collect())
    if crew.failure is not None:
        raise crew.failure


class _Crew:
    def __init__(self, fitter: Fitter, tasks: Iterator[Task], openmp: ThreadpoolController) -> None:
        self._fitter = fitter
        self._tasks = tasks
        self._openmp = openmp
        self._settings = sklearn.get_config()
        self._lock = Lock()
        self._rows: deque[Row] = deque()
        self.stop = Event()
        self.failure: BaseException | None = None

    def work(self) -> None:
        try:
            # Both of these are settings of one thread.
            with self._openmp.limit(limits=1), sklearn.config_context(**self._settings):
                while (task := self._next_task()) is not None:
                    for row in self._fitter.run(task):
                        self._rows.append(row)
                        if self.stop.is_set():
                            return
        except BaseException as failure:
            self.failure = failure
            self.stop.set()

    def collect(self) -> list[Row]:
        return [self._rows.popleft() for _ in range(len(self._rows))]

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
