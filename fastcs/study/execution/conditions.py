"""What changes in the whole process while fits run: warnings are counted, and BLAS is serial."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock, RLock
from typing import Any

import scipy.linalg  # noqa: F401  (a limit on threads reaches only the libraries already loaded)
from threadpoolctl import ThreadpoolController

from fastcs.core.errors import SaturationWarning


class WarningTally:
    """The warnings of many fits: for each category, the first one's text and how many came."""

    def __init__(self) -> None:
        self._seen: dict[type[Warning], tuple[str, int]] = {}
        self._lock = RLock()

    def add(self, text: object, category: type[Warning], count: int = 1) -> None:
        if not issubclass(category, SaturationWarning):  # the ``saturated`` column says that
            with self._lock:
                first, earlier = self._seen.get(category, (str(text), 0))
                self._seen[category] = first, earlier + count

    def drain(self) -> list[tuple[str, type[Warning], int]]:
        with self._lock:
            seen, self._seen = self._seen, {}
        return [(text, category, count) for category, (text, count) in seen.items()]


# Runs in one process can overlap. The first to come makes the changes, and the last undoes them.
_tallies: list[WarningTally] = []
_changes = ExitStack()
_lock = Lock()


@contextmanager
def fitting_conditions(tally: WarningTally) -> Iterator[ThreadpoolController]:
    """Yields the OpenMP libraries, which each fitting thread must limit for itself.

    BLAS gets one thread even beside a single job, since with more it sums in another order.
    """
    pools = ThreadpoolController()
    with _lock:
        if not _tallies:
            _changes.enter_context(pools.limit(limits=1, user_api="blas"))
            _changes.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = _count
        _tallies.append(tally)
    try:
        yield pools.select(user_api="openmp")
    finally:
        with _lock:
            _tallies.remove(tally)
            if not _tallies:
                _changes.close()


def _count(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    for tally in _tallies[-1:]:
        tally.add(message, category)
