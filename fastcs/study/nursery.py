"""The process that starts workers and reports how each ends, and the workers' own loop.

Importing scikit-learn takes seconds. The nursery does that once, and on Linux forks each worker.
It has run none of the user's code and no fit, so unlike the calling process it is safe to fork.
This module imports little, so that the nursery is soon watching over the caller.
"""

import faulthandler
import gc
import importlib
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np
from joblib.externals.loky.backend import get_context

report: IO[str] | int = 2  # where this process says what it was doing when it had to end


def run_nursery(requests: Connection, folder: Path, module: str, *inherited: Connection) -> None:
    """Start a worker for each request. When ``requests`` closes, end them and remove ``folder``."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for pipe in inherited:
        pipe.close()
    gc.disable()  # until a worker has loaded its work, which shortens the imports
    if forks := sys.platform == "linux":
        importlib.import_module(module)
    context = multiprocessing.get_context("fork") if forks else get_context("loky")
    workers: dict[Any, tuple[Any, Connection]] = {}
    try:
        with suppress(EOFError, OSError):
            while True:
                for ready in wait([requests, *workers]):
                    if ready is requests:
                        jobs, ending, path = requests.recv()
                        with jobs:
                            worker = context.Process(target=_work, args=(jobs, path))
                            worker.start()
                        workers[worker.sentinel] = worker, ending
                    else:
                        worker, ending = workers.pop(ready)
                        worker.join()
                        with ending:
                            ending.send(worker.exitcode)
    finally:
        for worker, _ in workers.values():
            os.kill(worker.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            worker.join()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # Python's own exit would take half a second


def _work(jobs: Connection, path: Path) -> None:
    """Call each function that arrives, and send back its result, or its error and traceback."""
    global report
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    report = path.open("w")
    faulthandler.enable(report)
    np.random.seed()  # noqa: NPY002  (forked workers would all draw the same numbers)
    threading.Thread(target=_end_with_nursery, daemon=True).start()
    answer: tuple[Any, str | None]
    with suppress(EOFError, OSError):
        while True:
            function = jobs.recv_bytes()
            try:
                answer = pickle.loads(function)(), None
            except BaseException as error:
                answer = error, traceback.format_exc()
            jobs.send_bytes(cloudpickle.dumps(answer))


def _end_with_nursery() -> None:
    if nursery := multiprocessing.parent_process():
        nursery.join()
        os._exit(1)
