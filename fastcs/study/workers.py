"""Worker processes on this machine, as their caller sees them. A death is a result."""

import multiprocessing
import pickle
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from joblib import ParallelBackendBase
from joblib.externals.loky.backend import get_context

from fastcs.study.nursery import run_nursery
from fastcs.study.parcel import is_users_file

_CLOSING_SECONDS = 0.5


class Death(NamedTuple):
    """The outcome of a job whose worker process ended."""

    error: str
    is_certain: bool = False  # that the job was the cause


class WorkerTraceback(Exception):
    """Where, in a worker process, the error that follows was raised."""


class Workers:
    """Each thread that calls has a process of its own, in which ``module`` has been imported."""

    def __init__(self, module: str, time_limit: float | None = None) -> None:
        self._module, self._time_limit = module, time_limit
        self.folder = Path(tempfile.mkdtemp(prefix="fastcs-"))
        self._nursery: Any = None
        self._workers: dict[Path, tuple[Any, Any]] = {}  # the pipes for jobs and for the exit code
        self._lock, self._is_closed = threading.Lock(), False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        if self._nursery is not None:
            self._requests.close()
            self._nursery.join(_CLOSING_SECONDS)
            self._nursery.terminate()  # if it is still importing
            self._nursery.join()
        shutil.rmtree(self.folder, ignore_errors=True)

    def call(self, function: Callable[[], Any]) -> Any:
        """The result of ``function`` on this thread's worker, or the worker's `Death`."""
        path = self.folder / f"report-{threading.get_ident()}"
        message = cloudpickle.dumps(function)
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

    def start(self, *, has_run_nothing: bool = False) -> None:
        """Begin the imports now, and not at the first call.

        A process that has run no fit and none of the user's code is safe to fork, which spares the
        nursery the imports that it has made.
        """
        if self._nursery is not None and self._nursery.is_alive():
            return
        requests, self._requests = Pipe(duplex=False)
        job = requests, self.folder, self._module
        if has_run_nothing and sys.platform == "linux" and threading.active_count() == 1:
            fork = multiprocessing.get_context("fork")
            nursery = fork.Process(target=run_nursery, args=(*job, self._requests))
        else:
            one_thread = dict.fromkeys(ParallelBackendBase.MAX_NUM_THREADS_VARS, "1")
            nursery = get_context("loky").Process(target=run_nursery, args=job, env=one_thread)
        with requests:
            nursery.start()
        self._nursery = nursery

    def _new_worker(self, path: Path) -> tuple[Any, Any]:
        self.start()
        (jobs, far_jobs), (ending, far_ending) = Pipe(), Pipe()
        with far_jobs, far_ending, suppress(OSError):  # a nursery that has died is seen in call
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
