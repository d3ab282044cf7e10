"""joblib back ends on which the death of a worker is a result, and costs the others nothing.

joblib's own loky back end ends all workers when one dies, and its Dask back end then waits for
ever.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from joblib import ParallelBackendBase

from fastcs.study.parcel import Parcel
from fastcs.study.workers import Death, Workers


class Backend(ParallelBackendBase):
    """Each job under way has a thread in the calling process, which waits for its worker.

    ``parcel`` is what jobs name in order to find the study. A job's first argument is its key, and
    its result is that key with its outcome.
    """

    supports_retrieve_callback = True
    parcel: Parcel
    n_workers: int

    def __init__(self, most_at_once: int, time_limit: float | None) -> None:
        super().__init__(nesting_level=0)
        self._time_limit = time_limit
        self._waiting = ThreadPoolExecutor(most_at_once, "fastcs")

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, self.n_workers)  # for 1, joblib would do the work in the calling process

    def submit(self, func: Any, callback: Any = None) -> Future[Any]:
        future = self._waiting.submit(self._outcome, func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def close(self) -> None:
        self._waiting.shutdown(wait=False, cancel_futures=True)

    def _outcome(self, calls: Any) -> Any:
        result = self._call(calls)
        if isinstance(result, Death):
            return [(arguments[0], result) for _, arguments, _ in calls.items]
        return result

    def _call(self, function: Callable[[], Any]) -> Any:
        """The result of ``function`` on a worker, or the worker's `Death`."""
        raise NotImplementedError


class Processes(Backend):
    """Worker processes on this machine."""

    def __init__(self, parcel: Parcel, n_workers: int, time_limit: float | None) -> None:
        super().__init__(n_workers, time_limit)
        self.n_workers, self._workers = n_workers, Workers("fastcs.study.worker", time_limit)
        try:
            self.parcel = parcel.in_file(self._workers.folder / "study")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        self._workers.close()

    def _call(self, function: Callable[[], Any]) -> Any:
        return self._workers.call(function)
