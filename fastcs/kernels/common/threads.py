"""The threads within one fit or prediction. They last, since a booster hands out work often."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from fastcs.kernels.common.interrupts import stop_if_abandoned, stoppable

Result = TypeVar("Result")


def in_threads(work: Callable[[Any], Result], items: Iterable[Any], count: int) -> list[Result]:
    """``work`` on each of the items, in their order."""
    with Threads(count) as threads:
        return threads.map(work, items)


class Threads:
    """A context. With a count of 1, all work is done in the caller's thread."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count) if count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """Raises the first error at once. The other threads then give up their work."""

        def unless_abandoned(item: Any) -> Result:
            stop_if_abandoned()
            return work(item)

        items = list(items)
        if self._pool is None or len(items) <= 1:
            return list(map(unless_abandoned, items))
        with stoppable(unless_abandoned) as watched:
            futures = [self._pool.submit(watched, item) for item in items]
            # On Windows, Ctrl-C does not end a wait that has no limit.
            while (outcome := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:
                for future in outcome.done:
                    future.result()
        return [future.result() for future in futures]
