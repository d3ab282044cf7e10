"""joblib back ends on which the death of a worker is a result, and costs the others nothing.

joblib's own loky back end ends all workers when one dies, and its Dask back end then waits for
ever.
"""

import pickle
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from joblib import ParallelBackendBase
from joblib.externals.loky.backend import get_context

from fastcs.study.nursery import run_nursery
from fastcs.study.parcel import Parcel, is_users_file

_CLOSING_SECONDS = 0.5


class Death(NamedTuple):
    """The outcome of a job whose worker process ended."""

    error: str
    is_certain: bool = False  # that the job was the cause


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


class WorkerTraceback(Exception):
    """Where, in a worker process, the error that follows was raised."""


class Processes(Backend):
    """Worker processes on this machine. Each waiting thread has one, from the nursery."""

    def __init__(self, parcel: Parcel, n_workers: int, time_limit: float | None) -> None:
        super().__init__(n_workers, time_limit)
        self.n_workers = n_workers
        self._folder = Path(tempfile.mkdtemp(prefix="fastcs-"))
        self._nursery: Any = None
        self._workers: dict[Path, tuple[Any, Any]] = {}  # the pipes for jobs and for the exit code
        self._lock, self._is_closed = threading.Lock(), False
        try:
            self.parcel = parcel.in_file(self._folder / "study")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        with self._lock:
            self._is_closed = True
        if self._nursery is not None:
            self._requests.close()
            self._nursery.join(_CLOSING_SECONDS)
            self._nursery.terminate()  # if it is still importing
            self._nursery.join()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _call(self, function: Callable[[], Any]) -> Any:
        path, message = (
            self._folder / f"report-{threading.get_ident()}",
            cloudpickle.dumps(function),
        )
        with self._lock:
            if self._is_closed:
                return Death("The run has ended.")
            if path not in self._workers:
                self._workers[path] = self._new_worker(path)
            (jobs, ending), nursery = self._workers[path], self._nursery
        answer = exit_code = None
        with suppress(EOFError, OSError):
            jobs.send_bytes(message)
            if jobs in wait([jobs, ending, nursery.sentinel]):
                answer = jobs.recv_bytes()
        if answer is not None:
            result, traceback = pickle.loads(answer)
            if traceback is None:
                return result
            raise result from WorkerTraceback(f"\n{traceback}")
        with jobs, ending, suppress(EOFError, OSError):
            if ending in wait([ending, nursery.sentinel]):
                exit_code = ending.recv()
        del self._workers[path]
        return self._death(exit_code, path.read_text() if path.exists() else "")

    def _new_worker(self, path: Path) -> tuple[Any, Any]:
        if self._nursery is None or not self._nursery.is_alive():
            requests, self._requests = Pipe(duplex=False)
            nursery = get_context("loky").Process(
                target=run_nursery,
                args=(requests, self._folder),
                env=dict.fromkeys(self.MAX_NUM_THREADS_VARS, "1"),
            )
            with requests:
                nursery.start()
            self._nursery = nursery
        (jobs, far_jobs), (ending, far_ending) = Pipe(), Pipe()
        with far_jobs, far_ending, suppress(OSError):  # a nursery that has died is seen in _call
            self._requests.send((far_jobs, far_ending, path))
        return jobs, ending

    def _death(self, exit_code: int | None, report: str) -> Death:
        frames = re.findall(
            r'File "(.*)", line (\d+)', report.partition("Current thread")[2] or report
        )
        frames.sort(key=lambda frame: not is_users_file(frame[0]))
        place = f" (at {Path(frames[0][0]).name}, line {frames[0][1]})" if frames else ""
        if report.startswith("Timeout"):
            limit = f"the time limit of {self._time_limit:g} s"
            return Death(f"TimeoutError: The fit passed {limit}{place}.", is_certain=True)
        how = "" if exit_code is None else f" with the exit code {exit_code}"
        if exit_code is not None and -exit_code in list(signal.Signals):
            how = f" with {signal.Signals(-exit_code).name}"
        hint = " The system does that when memory runs out." if "SIGKILL" in how else ""
        return Death(f"RuntimeError: The fit's process ended{how}{place}.{hint}")
