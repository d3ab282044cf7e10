"""The joblib back end for a Dask cluster.

The study reaches each worker once, in a plug-in that the scheduler also gives to workers that join
later. A job is then a few numbers, which Dask can run again anywhere if its worker dies.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from fastcs import __version__
from fastcs.core.errors import InputError, warn
from fastcs.study.backends import Backend
from fastcs.study.parcel import Parcel
from fastcs.study.worker import UNPACKED
from fastcs.study.workers import Death

_CONNECT_SECONDS = 10
_MOST_THREADS = 10_000
_PREFIX = "fastcs-study-"


class Cluster(Backend):
    """``scheduler`` is an address, or a client, which is left open."""

    def __init__(self, parcel: Parcel, scheduler: Any, time_limit: float | None) -> None:
        super().__init__(_MOST_THREADS, time_limit)
        self.parcel, self._running = Parcel(parcel.name, []), set[Any]()
        with ExitStack() as stack:
            is_client = isinstance(scheduler, Client)
            client = scheduler if is_client else stack.enter_context(_connect(scheduler))
            self._client = client
            if not client.nthreads():
                warn("The Dask cluster has no worker yet; waiting for one.")
                client.wait_for_workers(1)
            if time_limit is not None and not all(client.run(_may_be_ended).values()):
                raise InputError(
                    "A time limit ends the worker whose fit passes it, so each Dask worker needs "
                    "a single thread, and a nanny that restarts it."
                )
            for name in client.run_on_scheduler(_abandoned_plugins):
                self._unregister(name)
            name = f"{_PREFIX}{parcel.name}-of-{client.id}"
            stack.callback(self._unregister, name)
            try:
                client.register_plugin(_StudyPlugin(parcel.in_bytes()), name=name)
            except ImportError as error:
                message = f"Every Dask worker needs fastcs and the learners' packages: {error}"
                raise InputError(message) from None
            self._closing = stack.pop_all()

    @property
    def n_workers(self) -> int:  # type: ignore[override]
        try:
            return max(1, sum(self._client.nthreads().values()))
        except (
            AttributeError,
            OSError,
            RuntimeError,
        ) as error:  # those of a client that is cut off
            raise _lost(error) from None

    def close(self) -> None:
        super().close()
        for future in list(self._running):
            future.release()
        self._closing.close()

    def _call(self, function: Callable[[], Any]) -> Any:
        try:
            future = self._client.submit(function, pure=False)
            self._running.add(future)
            try:
                return future.result()
            finally:
                self._running.discard(future)
        except KilledWorker:  # which Dask raises after the job has ended several workers
            if self._time_limit is None:
                return Death("RuntimeError: The fit ended its Dask worker.", is_certain=True)
            cause = f"passed the time limit of {self._time_limit:g} s, or ended its Dask worker"
            return Death(f"TimeoutError: The fit {cause}.", is_certain=True)
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise _lost(error) from None

    def _unregister(self, name: str) -> None:
        with suppress(Exception):  # the cluster may be gone, which must not hide the first error
            self._client.unregister_worker_plugin(name)


class _StudyPlugin(WorkerPlugin):
    def __init__(self, parcel: Parcel) -> None:
        self.parcel, self.version = parcel, __version__

    def setup(self, worker: Any) -> None:
        if self.version != __version__:
            raise InputError(f"A worker has fastcs {__version__}, but this is {self.version}.")
        UNPACKED[self.parcel.name] = self.parcel.unpack()

    def teardown(self, worker: Any) -> None:
        UNPACKED.pop(self.parcel.name, None)


def _connect(address: Any) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None


def _lost(error: Exception) -> OSError:
    return OSError(f"The connection to the Dask scheduler was lost: {error}")


def _abandoned_plugins(dask_scheduler: Any) -> list[str]:
    """Those of studies that were killed before they could take their data off the workers."""
    return [
        name
        for name in dask_scheduler.worker_plugins
        if name.startswith(_PREFIX) and name.partition("-of-")[2] not in dask_scheduler.clients
    ]


def _may_be_ended(dask_worker: Any) -> bool:
    return bool(dask_worker.nanny) and dask_worker.state.nthreads == 1
