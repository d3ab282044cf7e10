"""joblib back ends on which the death of a worker is a result, and costs the others nothing.

joblib's own loky back end ends all workers when one dies, and its Dask back end then waits for
ever. This module imports little, so that a new worker is soon watching over its parent.
"""

import faulthandler
import gc
import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import IO, Any, NamedTuple

from joblib import ParallelBackendBase
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from fastcs.study.parcel import Parcel, is_users_file

report: IO[str] | int = 2  # where this process says what it was doing when it had to end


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


class Processes(Backend):
    """Worker processes on this machine, each under a loky executor of its own."""

    def __init__(self, parcel: Parcel, n_workers: int, time_limit: float | None) -> None:
        super().__init__(n_workers, time_limit)
        self.n_workers = n_workers
        self._folder = Path(tempfile.mkdtemp(prefix="fastcs-"))
        self._lifeline = Pipe(duplex=False)  # which the system closes when this process ends
        self._executors: dict[Path, ProcessPoolExecutor] = {}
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
        for executor in list(self._executors.values()):
            executor.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _call(self, function: Callable[[], Any]) -> Any:
        path = self._folder / f"report-{threading.get_ident()}"
        try:
            with self._lock:
                if self._is_closed:
                    return Death("The run has ended.")
                if path not in self._executors:
                    self._executors[path] = ProcessPoolExecutor(
                        1,
                        initializer=_start_worker,
                        initargs=(self._lifeline[0], path),
                        env=dict.fromkeys(self.MAX_NUM_THREADS_VARS, "1"),
                    )
                future = self._executors[path].submit(function)
            return future.result()
        except TerminatedWorkerError as error:
            del self._executors[path]
            return self._death(str(error), path.read_text() if path.exists() else "")

    def _death(self, message: str, report: str) -> Death:
        frames = re.findall(
            r'File "(.*)", line (\d+)', report.partition("Current thread")[2] or report
        )
        frames.sort(key=lambda frame: not is_users_file(frame[0]))
        place = f" (at {Path(frames[0][0]).name}, line {frames[0][1]})" if frames else ""
        if report.startswith("Timeout"):
            limit = f"the time limit of {self._time_limit:g} s"
            return Death(f"TimeoutError: The fit passed {limit}{place}.", is_certain=True)
        code = re.search(r"\{(\w+\(-?\d+\))\}", message)  # as in {SIGSEGV(-11)}
        how = f" with {code[1]}" if code else ""
        hint = " The system does that when memory runs out." if "SIGKILL" in how else ""
        return Death(f"RuntimeError: The fit's process ended{how}{place}.{hint}")


def _start_worker(lifeline: Any, path: Path) -> None:
    global report
    gc.disable()  # until the study is loaded, which shortens the imports
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller ends its workers
    report = path.open("w")
    faulthandler.enable(report)
    threading.Thread(target=_end_with_caller, args=(lifeline, path.parent), daemon=True).start()


def _end_with_caller(lifeline: Any, folder: Path) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
