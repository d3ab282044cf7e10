"""Processes that fill the disk cache, since Numba compiles on one thread.

Each runs its share of the small jobs in ``fastcs.warm_up``.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Timer

_SWITCH = "FASTCS_BACKGROUND_COMPILE"
_MOST_IN_BACKGROUND = 3  # more would not finish before the tree, which is mostly one kernel
_IDLE_SECONDS = 1.5


def start_worker(part: int, n_parts: int, *, quiet: bool) -> "subprocess.Popen[bytes]":
    path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "fastcs.warm_up", str(part), str(n_parts)],
        env=os.environ | {_SWITCH: "0", "PYTHONPATH": path},
        stdin=subprocess.PIPE,  # which closes when this process ends, however it does
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if quiet else None,
    )


class _Background:
    """While this process compiles, the other cores compile what it is likely to need next."""

    def __init__(self) -> None:
        self._workers: list[subprocess.Popen[bytes]] = []
        self._depth = 0
        self._timer = Timer(_IDLE_SECONDS, self._stop)
        atexit.register(self._stop)

    def start(self) -> None:
        from joblib import cpu_count

        # In a frozen program or a server, the executable is no interpreter.
        is_python = Path(sys.executable).name.lower().startswith("python")
        if is_python and not self._workers and os.environ.get(_SWITCH) != "0":
            count = min(cpu_count() - 1, _MOST_IN_BACKGROUND)
            with suppress(OSError):
                for part in range(count):
                    self._workers.append(start_worker(part, count, quiet=True))

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Soon after the last of these, the workers end: they must not slow the user's own work."""
        self._timer.cancel()
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if self._workers and not self._depth:
                self._timer = Timer(_IDLE_SECONDS, self._stop)
                self._timer.daemon = True
                self._timer.start()

    def _stop(self) -> None:
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.kill()
            worker.communicate()


background = _Background()
