"""Threads that last for a whole fit, and stop together on an error or Ctrl-C."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Barrier, BrokenBarrierError
from typing import Any, Self, TypeVar

Result = TypeVar("Result")


class Threads:
    """A context. With a count of 1, all work is done in the caller's thread."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count) if count > 1 else None
        self._barriers: dict[int, Barrier] = {n: Barrier(n) for n in range(1, count + 1)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for barrier in self._barriers.values():
            barrier.abort()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        items = list(items)
        if self._pool is None or len(items) <= 1:
            return [work(item) for item in items]
        futures = [self._pool.submit(work, item) for item in items]
        # Unlike an endless wait, one with a timeout answers Ctrl-C on every system.
        while (outcome := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:
            for future in outcome.done:
                future.result()
        return [future.result() for future in futures]

    def meet(self, n_threads: int) -> None:
        """Wait until so many threads have come here. Raises if the context has been left."""
        barrier = self._barriers[n_threads]
        if n_threads > 1:
            barrier.wait()
        elif barrier.broken:
            raise BrokenBarrierError
