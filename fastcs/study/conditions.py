"""What holds in a process while fits run: warnings are counted, BLAS is serial, time is kept."""

import faulthandler
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import scipy.linalg  # noqa: F401  (a limit on threads reaches only the libraries already loaded)
from threadpoolctl import ThreadpoolController

from fastcs.core.errors import SaturationWarning
from fastcs.kernels.jit import events

CountedWarning = tuple[str, type[Warning], int]


class WarningTally:
    """The warnings of many fits: for each category, the first one's text and how many came."""

    def __init__(self) -> None:
        self._seen: dict[type[Warning], tuple[str, int]] = {}
        self._lock = threading.RLock()

    def add(self, text: object, category: type[Warning], count: int = 1) -> None:
        if not issubclass(category, SaturationWarning):  # the ``saturated`` column says that
            with self._lock:
                first, earlier = self._seen.get(category, (str(text), 0))
                self._seen[category] = first, earlier + count

    def drain(self) -> list[CountedWarning]:
        with self._lock:
            seen, self._seen = self._seen, {}
        return [(text, category, count) for category, (text, count) in seen.items()]


# Runs in one process can overlap. The first to come makes the changes, and the last undoes them.
_tallies: list[WarningTally] = []
_changes = ExitStack()
_lock = threading.Lock()


@contextmanager
def fitting_conditions(tally: WarningTally, pools: ThreadpoolController) -> Iterator[None]:
    """BLAS gets one thread even beside a single job, since with more it sums in another order."""
    with ExitStack() as stack:
        # Where Python keeps warning filters by context, each context must set and restore its own.
        is_by_context = getattr(sys.flags, "context_aware_warnings", False)
        with _lock:
            if is_by_context or not _tallies:
                filters = stack if is_by_context else _changes
                filters.enter_context(warnings.catch_warnings(action="always"))
            if not _tallies:
                _changes.enter_context(pools.limit(limits=1, user_api="blas"))
                _changes.callback(setattr, warnings, "showwarning", warnings.showwarning)
                warnings.showwarning = _count
            _tallies.append(tally)
        try:
            yield
        finally:
            with _lock:
                _tallies.remove(tally)
                if not _tallies:
                    _changes.close()


def _count(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    for tally in _tallies[-1:]:
        tally.add(message, category)


class WorkClock(events.Listener):
    """A clock that stands still while Numba compiles or loads a kernel, which is no fit's fault.

    With a ``limit``, it ends the process when a fit has taken that many seconds, and writes to
    ``report`` where the fit was. The watchdog needs no GIL, so no code can hold it up.
    """

    def __init__(self, limit: float | None = None, report: IO[Any] | int = 2) -> None:
        self._limit, self._report = limit, report
        self._lock = threading.Lock()
        self._depth, self._stopped_at, self._stopped_for = 0, 0.0, 0.0
        self._deadline: float | None = None

    def now(self) -> float:
        return (self._stopped_at if self._depth else time.perf_counter()) - self._stopped_for

    @contextmanager
    def running(self) -> Iterator[None]:
        with events.listening_to_compiler(self):
            try:
                yield
            finally:
                self._deadline = None
                self._watch()

    def start_fit(self) -> None:
        if self._limit is not None:
            self._deadline = self.now() + self._limit
            self._watch()

    def on_start(self, _: events.Event) -> None:
        with self._lock:
            if not self._depth:
                self._stopped_at = time.perf_counter()
            self._depth += 1
            self._watch()

    def on_end(self, _: events.Event) -> None:
        with self._lock:
            if self._depth == 1:
                self._stopped_for += time.perf_counter() - self._stopped_at
            self._depth = max(0, self._depth - 1)
            self._watch()

    def _watch(self) -> None:
        if self._deadline is not None and not self._depth:
            seconds = max(self._deadline - self.now(), 1e-3)
            faulthandler.dump_traceback_later(seconds, file=self._report, exit=True)
        elif self._limit is not None:
            faulthandler.cancel_dump_traceback_later()
