"""The one dispatcher of a study: it starts on threads, and moves to workers where they repay it.

Threads start at once, fill the kernel cache and show the pace, but they share the GIL. Worker
processes take seconds to start. Both, and a cluster too, get their jobs from joblib's ``Parallel``.
"""

import multiprocessing
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from joblib import Parallel, delayed
from joblib.parallel import LokyBackend, SequentialBackend, ThreadingBackend, get_active_backend

from fastcs.core.errors import InputError
from fastcs.core.threads import count_threads
from fastcs.kernels.common.interrupts import stoppable
from fastcs.study.backends import Backend, Processes
from fastcs.study.conditions import WarningTally, WorkClock, fitting_conditions
from fastcs.study.parcel import Parcel
from fastcs.study.worker import Worker, work
from fastcs.study.workers import Death

START_SECONDS = 2.0  # what it takes to start worker processes
TRIAL_SECONDS = 0.5  # for how long threads work before their pace is judged
THREAD_BATCH_SECONDS = 0.1
BATCH_SECONDS = 1.0  # long beside the caller's work on a batch, short beside a person's patience
MOST_BATCHES_PER_SECOND = 50  # with more workers batches grow, so that the caller keeps up
_MOST_TRIAL_THREADS = 4  # more would mostly wait for the GIL
_BEST_USE_OF_THREADS = 0.8  # of the work that as many processes do, even where all cores are busy
_TICK_SECONDS = 0.05
_COUNT_SECONDS = 10.0  # between two counts of a cluster's workers


class Jobs(Protocol):
    """Work that is handed out piece by piece. The counts are in any one unit, such as fits."""

    n_done: int
    n_running: int

    @property
    def n_waiting(self) -> int: ...

    def take(self, seconds: float, n_workers: int) -> Any: ...

    def finish(self, job: Any, outcome: Any) -> None: ...


class Dispatcher:
    """Runs jobs on a `Worker`, wherever the user's options and the amount of work put it.

    ``tally`` gets the fits' warnings. The file ``mark`` exists while fits run in this process. If
    it is there at the start, they may have crashed the last one, and so they go to workers.
    """

    def __init__(
        self, worker: Worker, n_jobs: int, scheduler: Any, tally: WarningTally, mark: Path | None
    ) -> None:
        self._worker, self._tally, self._mark = worker, tally, mark
        self._chosen, chosen_n_jobs = _chosen_backend()
        self._n_jobs = count_threads(chosen_n_jobs if n_jobs == -1 and chosen_n_jobs else n_jobs)
        if isinstance(self._chosen, SequentialBackend):
            self._n_jobs = 1
        self._scheduler = getattr(self._chosen, "client", None) if scheduler is None else scheduler
        self._needs_workers = self._scheduler is not None or worker.time_limit is not None
        self._starts_on_workers = self._needs_workers or bool(mark and mark.exists())
        if self._chosen is not None and not getattr(self._chosen, "supports_sharedmem", False):
            self._starts_on_workers = True
        self._may_move = self._n_jobs > 1 and self._chosen is None
        self._show_warning = warnings.showwarning  # before the fits' warnings are diverted
        self._lock, self._has_ended = threading.RLock(), False
        self._backend: Any = None
        self._has_moved = False
        self._parcel: Parcel | None = None

    def run(self, jobs: Jobs) -> None:
        if jobs.n_waiting and self._starts_on_workers:
            self._start_workers(jobs)
        if jobs.n_waiting and self._backend is None:
            self._run_from_threads(jobs)
        self._run_on_workers(jobs)

    def close(self) -> None:
        with self._lock:
            self._has_ended = True
        if isinstance(self._backend, Backend):
            self._backend.close()
        self._backend = None

    def _run_from_threads(self, jobs: Jobs) -> None:
        """The calling thread fits nothing, so that it answers Ctrl-C however long a fit takes."""
        with ExitStack() as stack:
            stack.enter_context(fitting_conditions(self._tally, self._worker.pools))
            stack.enter_context(self._worker.clock.running())
            if self._mark is not None:
                self._mark.touch()
                stack.callback(self._mark.unlink, missing_ok=True)
            fit = stack.enter_context(stoppable(self._worker.run))
            pace, threads = _Pace(jobs, self._worker.clock), self._start_threads(jobs, fit)
            while wait([threads], _TICK_SECONDS).not_done:
                if self._may_move and pace.saving(self._n_jobs) > START_SECONDS:
                    self._start_workers(jobs)  # and meanwhile the threads go on
                    self._run_on_workers(jobs, threads)
            threads.result()

    def _start_threads(self, jobs: Jobs, fit: Callable[[Any], Any]) -> Future[None]:
        n_threads = min(self._n_jobs, _MOST_TRIAL_THREADS) if self._may_move else self._n_jobs
        outcome: Future[None] = Future()

        def take() -> Any:
            with self._lock:
                is_over = self._has_ended or outcome.done() or self._has_moved
                return None if is_over else jobs.take(THREAD_BATCH_SECONDS, n_threads)

        def work_on() -> None:
            while (job := take()) is not None:
                self._finish(jobs, job, fit(job))

        def drive() -> None:
            try:
                list(
                    _parallel("threading", n_threads)(delayed(work_on)() for _ in range(n_threads))
                )
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)

        # A daemon, so that a long fit does not keep an interrupted program alive.
        threading.Thread(target=drive, daemon=True).start()
        return outcome

    def _start_workers(self, jobs: Jobs) -> None:
        """Where the study cannot reach other processes, it stays on threads."""
        self._may_move = self._starts_on_workers = False
        try:
            parcel = Parcel.of(self._worker)
            if self._scheduler is not None:
                self._backend = _cluster()(parcel, self._scheduler, self._worker.time_limit)
            elif self._needs_workers or isinstance(self._chosen, LokyBackend | None):
                self._backend = Processes(parcel, self._n_jobs, self._worker.time_limit)
            else:
                self._backend = self._chosen
            self._parcel = getattr(self._backend, "parcel", None) or parcel.in_bytes()
            n_started = min(self._count_workers(), jobs.n_waiting)
            for _, outcome in self._outcomes([None] * n_started, n_started):
                if isinstance(outcome, Death):
                    raise OSError(outcome.error)
            self._has_moved = True
        except InputError:
            raise
        except Exception as error:
            if isinstance(self._backend, Backend):
                self._backend.close()
            self._backend, reason = None, " ".join(str(error).split())
            cause = (
                f"The study cannot be sent to other processes ({type(error).__name__}: {reason})"
            )
            if self._needs_workers:
                raise InputError(f"{cause}, which a time limit or a cluster needs.") from error
            self._show_warning(f"{cause}, so it runs on threads.", UserWarning, "fastcs", 0)

    def _run_on_workers(self, jobs: Jobs, threads: Future[None] | None = None) -> None:
        """A round ends early if a cluster has grown. Jobs that killed a worker need another."""
        while self._backend is not None and jobs.n_waiting:
            n_workers, is_over = self._count_workers(), threading.Event()
            seconds = max(BATCH_SECONDS, n_workers / MOST_BATCHES_PER_SECOND)
            next_count = time.monotonic() + _COUNT_SECONDS
            for job, outcome in self._outcomes(
                self._taken(jobs, seconds, n_workers, is_over), n_workers
            ):
                self._finish(jobs, job, outcome)
                if threads is not None and threads.done():
                    threads.result()
                if time.monotonic() > next_count:
                    next_count = time.monotonic() + _COUNT_SECONDS
                    if self._count_workers() > n_workers:
                        is_over.set()

    def _taken(
        self, jobs: Jobs, seconds: float, n_workers: int, is_over: threading.Event
    ) -> Iterator[Any]:
        while not is_over.is_set():
            with self._lock:
                if (job := jobs.take(seconds, n_workers)) is None:
                    return
            yield job

    def _outcomes(self, jobs: Iterable[Any], n_workers: int) -> Iterator[tuple[Any, Any]]:
        calls = (delayed(work)(job, self._parcel) for job in jobs)
        results = _parallel(self._backend, n_workers)(calls)
        try:
            for job, outcome in results:
                if not isinstance(outcome, Death):
                    outcome, counted = outcome
                    for warning in counted:
                        self._tally.add(*warning)
                yield job, outcome
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib's, about jobs left undone
                results.close()

    def _count_workers(self) -> int:
        if isinstance(self._backend, Backend):
            return self._backend.n_workers
        return self._backend.effective_n_jobs(self._n_jobs)

    def _finish(self, jobs: Jobs, job: Any, outcome: Any) -> None:
        with self._lock:
            if not self._has_ended:
                jobs.finish(job, outcome)


class _Pace:
    """How fast the threads are getting on, since their first job, which also loads libraries."""

    def __init__(self, jobs: Jobs, clock: WorkClock) -> None:
        self._jobs, self._clock = jobs, clock
        self._restart()

    def saving(self, n_jobs: int) -> float:
        """The seconds that so many processes would save on the waiting jobs, once they run."""
        jobs = self._jobs
        if jobs.n_done and not self._n_done:
            self._restart()
        seconds = self._clock.now() - self._start
        if seconds < (TRIAL_SECONDS if jobs.n_done else START_SECONDS):
            return 0
        n_done = jobs.n_done - self._n_done + jobs.n_running / 2
        busy_cores = (time.process_time() - self._cpu) / (time.perf_counter() - self._wall)
        use = min(busy_cores / n_jobs, _BEST_USE_OF_THREADS)
        return (1 - use) * seconds * jobs.n_waiting / max(n_done, 1)

    def _restart(self) -> None:
        self._start, self._n_done = self._clock.now(), self._jobs.n_done
        self._cpu, self._wall = time.process_time(), time.perf_counter()


def _parallel(backend: Any, n_jobs: int) -> Callable[[Iterable[Any]], Generator[Any, None, None]]:
    if getattr(backend, "supports_return_generator", True):
        options = {"return_as": "generator_unordered", "pre_dispatch": n_jobs, "batch_size": 1}
        return Parallel(n_jobs, backend, **options)

    def in_rounds(calls: Iterable[Any]) -> Generator[Any, None, None]:
        """For a back end that returns all results at once, as "multiprocessing" does."""
        calls = iter(calls)
        with Parallel(n_jobs, backend, batch_size=1) as parallel:
            while some := list(islice(calls, n_jobs)):
                yield from parallel(some)

    return in_rounds


def _chosen_backend() -> tuple[Any, int | None]:
    """The back end and ``n_jobs`` of ``joblib.parallel_config``; None for each that is not set."""
    backend, n_jobs = get_active_backend()
    is_chosen = type(backend) is type(get_active_backend(prefer="threads")[0])
    if multiprocessing.current_process().daemon and not is_chosen:  # which may have no children
        return ThreadingBackend(), n_jobs
    return backend if is_chosen else None, n_jobs


def _cluster() -> Callable[..., Backend]:
    try:
        from fastcs.study.cluster import Cluster
    except ImportError as error:
        message = f'A scheduler needs Dask: pip install "dask[distributed]" ({error}).'
        raise InputError(message) from None
    return Cluster
