"""The one worker function of a study: from a job to its outcome, on any thread or machine."""

import gc
import pickle
import threading
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import nan
from operator import itemgetter
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.interrupts import stop_if_abandoned
from fastcs.study import nursery
from fastcs.study.conditions import CountedWarning, WarningTally, WorkClock, fitting_conditions
from fastcs.study.fits import FIGURES, Batch, Fits
from fastcs.study.fold import NoisyFold
from fastcs.study.parcel import Parcel
from fastcs.study.plan import Plan
from fastcs.study.probes import Probe, answer_probe
from fastcs.study.splits import Split

UNPACKED: dict[str, "Worker"] = {}  # in a worker process, by the name of the parcel


class TimedBatch(NamedTuple):
    batch: Batch
    seconds: Floats  # for each fit, with any noise and cleaning that it was the first to need


class Worker:
    """Does the jobs of one plan. With ``raises``, a fit's error is raised and not recorded."""

    def __init__(
        self, plan: Plan, raises: bool, time_limit: float | None, config: dict[str, Any]
    ) -> None:
        self._plan, self._raises, self._config = plan, raises, config
        self.time_limit, self.clock = time_limit, WorkClock(time_limit, nursery.report)
        self.pools = ThreadpoolController()
        self._openmp = self.pools.select(user_api="openmp")
        self._names, self._last = [*FIGURES, *plan.metrics], threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Worker, (self._plan, self._raises, self.time_limit, self._config)

    def run(self, job: Fits | Probe) -> Any:
        # Both of these are settings of one thread.
        with self._openmp.limit(limits=1), sklearn.config_context(**self._config):
            if isinstance(job, Probe):
                self.clock.start_fit()
                return answer_probe(self._plan, job)
            return self._fit(job)

    def _fit(self, fits: Fits) -> TimedBatch:
        places = self._plan.places[:, fits[0]]
        dataset, _, noise, level, *_ = places
        noise = np.where(np.take(self._plan.levels, level), noise, 0)  # at level 0, all are one
        tasks = np.array([dataset, *fits[1:], noise, level]).T.tolist()
        outcomes, times = [], [self.clock.now()]
        for task, group in groupby(
            zip(tasks, fits.T.tolist(), places.T.tolist(), strict=True), itemgetter(0)
        ):
            for outcome in self._outcomes(task, group):
                outcomes.append(outcome)
                times.append(self.clock.now())
        rows, predictions, parameters, errors = zip(*outcomes, strict=True)
        batch = Batch(
            fits,
            dict(zip(self._names, np.array(rows, float).T, strict=True)),
            {position: error for position, error in enumerate(errors) if error},
            predictions if self._plan.keeps_predictions else (),
            {position: chosen for position, chosen in enumerate(parameters) if chosen},
        )
        return TimedBatch(batch, np.diff(times))

    def _outcomes(
        self, task: list[int], fits: Iterable[Any]
    ) -> Iterator[tuple[Any, bytes, str, str]]:
        """The figures, predictions, parameters and error of each fit on one fold's noisy labels."""
        plan, (dataset, repeat, fold, noise, level) = self._plan, task
        noisy = NoisyFold(self._split(dataset, repeat, fold), plan.metrics, plan.keeps_predictions)
        settings = [setting.of_repeat(repeat) for setting in plan.cost_settings[dataset]]
        has_noise, failure = False, ""
        for _, fit, (_, learner, _, _, costs, arm, size) in fits:
            stop_if_abandoned()
            self.clock.start_fit()
            try:
                if not (has_noise or failure):
                    noisy.add_noise(plan.noise[noise], plan.levels[level], plan.has_test_noise)
                    has_noise = True
                if has_noise:
                    cell = plan.learners[learner], plan.sizes[size], plan.arms[arm], settings[costs]
                    yield *noisy.figures(*cell), ""
                    continue
            except (Exception, SystemExit) as error:
                if self._raises:
                    error.add_note(f"To look into this fit: {plan.replay_call(*fit)}")
                    raise
                failure = noisy.blame(error)
            yield (
                [noisy.actual_noise if n == "actual_noise" else nan for n in self._names],
                b"",
                "",
                failure,
            )

    def _split(self, dataset: int, repeat: int, fold: int) -> Split:
        """A thread's next batch often goes on with the fold of its last."""
        if getattr(self._last, "keys", None) != (dataset, repeat, fold):
            self._last.split = Split.of(
                self._plan.datasets[dataset], self._plan.sampling, repeat, fold
            )
            self._last.keys = dataset, repeat, fold
        return self._last.split


def work(job: Any, parcel: Parcel) -> tuple[Any, tuple[Any, list[CountedWarning]]]:
    """`Worker.run` in another process, with its warnings. The job None only loads the study."""
    if parcel.name not in UNPACKED:
        if not parcel.pieces:
            raise OSError("A Dask worker does not have the study; its log says why.")
        UNPACKED.clear()
        UNPACKED[parcel.name] = parcel.unpack()
        if parcel.path is not None:  # the process is the study's own, and keeps all this for good
            gc.freeze()
            gc.enable()
    worker, tally = UNPACKED[parcel.name], WarningTally()
    if job is None:
        return job, (None, [])
    with fitting_conditions(tally, worker.pools), worker.clock.running():
        try:
            return job, (worker.run(job), tally.drain())
        except Exception as error:
            try:
                pickle.loads(cloudpickle.dumps(error))
            except Exception:  # so it would not reach the caller
                raise RuntimeError(f"{type(error).__name__}: {error}") from error
            raise
