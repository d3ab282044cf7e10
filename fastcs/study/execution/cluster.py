"""Running a study's tasks on a Dask cluster.

The data and the learners reach each worker once, in a plug-in that the scheduler also gives to
workers that join later. A batch of tasks is then a few numbers, which Dask can run again anywhere
if its worker dies.
"""

import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple
from uuid import uuid4

import sklearn
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from fastcs import __version__
from fastcs.core.errors import InputError
from fastcs.study.design.grid import Task
from fastcs.study.design.plan import Plan
from fastcs.study.execution.conditions import WarningTally, fitting_conditions
from fastcs.study.execution.fitting import Fitter
from fastcs.study.execution.threads import TICK_SECONDS, Deliver
from fastcs.study.results.fits import FitRow

BATCH_SECONDS = 0.5  # long beside Dask's cost per batch, short beside a person's patience
MOST_BATCHES_PER_SECOND = 20  # on a large cluster batches grow, so that this process keeps up
_BATCHES_PER_THREAD = 3  # under way or queued, so that no thread waits for this process
_POLLS_PER_TICK = 5
_CONNECT_SECONDS = 10
_PLUGIN_PREFIX = "fastcs-study-"


class _BatchResult(NamedTuple):
    rows: list[FitRow]
    seconds: float
    warnings: list[tuple[str, type[Warning], int]]


class _StudyPlugin(WorkerPlugin):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.version = __version__
        self.sklearn_config = sklearn.get_config()

    def setup(self, worker: Any) -> None:
        self.tally = WarningTally()
        self.conditions = ExitStack()
        self.openmp = self.conditions.enter_context(fitting_conditions(self.tally))
        self.fitter = Fitter(self.plan)

    def teardown(self, worker: Any) -> None:
        self.conditions.close()

    def run(self, tasks: list[Task]) -> _BatchResult:
        if self.version != __version__:
            raise InputError(f"A worker has fastcs {__version__}, but this is {self.version}.")
        start = time.perf_counter()
        with self.openmp.limit(limits=1), sklearn.config_context(**self.sklearn_config):
            rows = [row for task in tasks for row in self.fitter.run(task)]
        return _BatchResult(rows, time.perf_counter() - start, self.tally.drain())


def run_on_cluster(
    plan: Plan,
    tasks: Iterator[Task],
    deliver: Deliver,
    tally: WarningTally,
    scheduler: Any,
    n_fits: int,
) -> None:
    """``scheduler`` is an address, or a client, which is left open."""
    with ExitStack() as stack:
        is_client = isinstance(scheduler, Client)
        client = scheduler if is_client else stack.enter_context(_connect(scheduler))
        if not client.nthreads():
            warnings.warn("The Dask cluster has no worker yet; waiting for one.", stacklevel=4)
        name = f"{_PLUGIN_PREFIX}{uuid4().hex}-of-{client.id}"
        for abandoned in client.run_on_scheduler(_abandoned_plugins):
            _unregister(client, abandoned)
        stack.callback(_unregister, client, name)
        try:
            client.register_plugin(_StudyPlugin(plan), name=name)
        except ImportError as error:
            raise InputError(f"Every Dask worker needs fastcs and the learners: {error}") from None
        feeder = _Feeder(client, name, tasks, n_fits)
        stack.callback(feeder.cancel)
        try:
            feeder.drive(deliver, tally)
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise OSError(f"The connection to the Dask scheduler was lost: {error}") from None


class _Feeder:
    """Keeps every thread of the cluster supplied with batches of ``BATCH_SECONDS`` or more."""

    def __init__(self, client: Client, plugin: str, tasks: Iterator[Task], n_fits: int) -> None:
        self._client = client
        self._plugin = plugin
        self._tasks = tasks
        self._n_unsent = n_fits
        self._pending: set[Any] = set()
        self._n_returned = 0
        self._seconds = 0.0

    def drive(self, deliver: Deliver, tally: WarningTally) -> None:
        while self._top_up():
            batches = self._collect()
            deliver([row for batch in batches for row in batch.rows])
            for batch in batches:
                for warning in batch.warnings:
                    tally.add(*warning)

    def _top_up(self) -> bool:
        """Send batches until enough are under way, and say whether any is."""
        room = _BATCHES_PER_THREAD * max(1, sum(self._client.nthreads().values()))
        while len(self._pending) < room and (tasks := self._next_batch(room)):
            batch = _TaskBatch(tasks)
            self._pending.add(self._client.submit(_run_batch, self._plugin, batch, pure=False))
        return bool(self._pending)

    def _collect(self) -> list[_BatchResult]:
        """The batches that are done, after a short wait if none is."""
        for _ in range(_POLLS_PER_TICK):  # distributed.wait() would need a default client
            time.sleep(TICK_SECONDS / _POLLS_PER_TICK)
            if done := [future for future in self._pending if future.done()]:
                break
        try:
            batches = self._client.gather(done)
        except KilledWorker as error:
            raise OSError(f"The same fits ended one Dask worker after another: {error}") from None
        if None in batches:
            raise OSError("A Dask worker could not load the study; its log says why.")
        self._pending.difference_update(done)
        self._n_returned += sum(len(batch.rows) for batch in batches)
        self._seconds += sum(batch.seconds for batch in batches)
        return batches

    def cancel(self) -> None:
        for future in self._pending:
            future.release()

    def _next_batch(self, room: int) -> list[Task]:
        """One task until their pace is known; smaller again at the end, to finish together."""
        pace = self._n_returned / self._seconds if self._seconds else 0
        seconds = max(BATCH_SECONDS, room / _BATCHES_PER_THREAD / MOST_BATCHES_PER_SECOND)
        size = min(pace * seconds, self._n_returned, self._n_unsent / room)
        tasks, n_fits = [], 0
        for task in self._tasks:
            tasks.append(task)
            n_fits += len(task.cells)
            if n_fits >= size:
                break
        self._n_unsent -= n_fits
        return tasks


class _TaskBatch:
    """Dask would search every element of a plain list for futures."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks


def _run_batch(plugin: str, batch: _TaskBatch) -> _BatchResult | None:
    study = get_worker().plugins.get(plugin)  # gone, if the study was stopped meanwhile
    return None if study is None else study.run(batch.tasks)


def _connect(address: Any) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None


def _abandoned_plugins(dask_scheduler: Any) -> list[str]:
    """Those of studies that were killed before they could take their data off the workers."""
    return [
        name
        for name in dask_scheduler.worker_plugins
        if name.startswith(_PLUGIN_PREFIX)
        and name.partition("-of-")[2] not in dask_scheduler.clients
    ]


def _unregister(client: Client, name: str) -> None:
    with suppress(Exception):  # the cluster may be gone, which must not hide the first error
        client.unregister_worker_plugin(name)
