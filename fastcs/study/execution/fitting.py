"""The one worker function of a study: from a task to rows of results, on any thread or machine.

A tree can be fitted in 0.2 ms, and this code holds the GIL, so it does little per fit.
"""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from math import nan
from time import perf_counter
from typing import Any, NamedTuple

from fastcs.core.cost_table import RowCosts
from fastcs.core.errors import InputError, lacks_memory
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Ints
from fastcs.kernels.common.scores import score_decisions
from fastcs.study.design.arms import ARMS, NoisyRows, precision_and_recall
from fastcs.study.design.cost_settings import CostSetting
from fastcs.study.design.grid import Task
from fastcs.study.design.learners import Decide, LearnerAdapter
from fastcs.study.design.plan import Plan
from fastcs.study.design.splits import Split, make_split
from fastcs.study.results.fits import FitRow

_NO_SCORES = (nan, nan, nan, nan, False)
_MAX_ERROR_LENGTH = 1_000


class Fitter:
    """Runs the tasks of one plan, for any number of threads."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # The tasks of a fold follow one another, so the last few splits are all that is reused.
        self._split = lru_cache(maxsize=4)(
            lambda dataset, *keys: make_split(plan.datasets[dataset], plan.sampling, *keys)
        )

    def run(self, task: Task) -> Iterator[FitRow]:
        """One row for each of the task's cells, as soon as it is known."""
        split = self._split(task.dataset, task.repeat, task.fold)
        fold = _NoisyFold(split, NoisyRows(split, task.noise, task.level))
        adapters, settings = self._plan.adapters, self._plan.cost_settings[task.dataset]
        for cell, learner, arm, costs in task.cells:
            yield (
                cell,
                task.repeat,
                task.fold,
                *fold.outcome(adapters[learner], arm, settings[costs]),
            )


class _Training(NamedTuple):
    identity: Hashable  # equal for arms that keep the same rows
    table: EncodedTable
    labels: Ints
    precision: float
    recall: float


class _NoisyFold:
    """The cells that share one set of flipped labels. What they have in common is done once."""

    def __init__(self, split: Split, rows: NoisyRows) -> None:
        self._split = split
        self._rows = rows
        self._actual_noise = rows.n_flipped / len(rows.labels)
        self._trainings: dict[Hashable, _Training] = {}
        self._scores: dict[Hashable, tuple[Any, ...]] = {}
        # Cells that share a fit are neighbours, so one model at a time is held.
        self._last_fit: tuple[Hashable, Decide, float] | None = None

    def outcome(self, learner: LearnerAdapter, arm: str, costs: CostSetting) -> tuple[Any, ...]:
        """The values of ``fits.MEASURES``, and the error."""
        try:
            training = self._training(arm, costs)
            key = learner, training.identity, costs.name
            if key not in self._scores:
                self._scores[key] = self._fit_and_score(learner, training, costs)
        except Exception as error:
            return *_NO_SCORES, nan, self._actual_noise, nan, nan, _error_text(error)
        return *self._scores[key], self._actual_noise, training.precision, training.recall, None

    def _training(self, arm: str, costs: CostSetting) -> _Training:
        key = (arm, costs.name) if ARMS[arm].uses_costs else arm
        if key not in self._trainings:
            self._trainings[key] = self._clean(arm, costs)
        return self._trainings[key]

    def _clean(self, arm: str, costs: CostSetting) -> _Training:
        rows, choose = self._rows, ARMS[arm].keep
        if choose is None:
            return _Training(None, rows.table, rows.labels, nan, nan)
        keep = choose(rows, costs.of_rows(rows.table.rows))
        labels = rows.labels[keep]
        if not len(labels):
            raise InputError(f"Cleaning by {arm!r} left no training row.")
        identity = None if len(labels) == len(keep) else keep.tobytes()
        return _Training(identity, rows.table.take(keep), labels, *precision_and_recall(rows, keep))

    def _fit_and_score(
        self, learner: LearnerAdapter, training: _Training, costs: CostSetting
    ) -> tuple[Any, ...]:
        split = self._split
        key = learner, training.identity, costs.name if learner.uses_costs else None
        if self._last_fit is None or self._last_fit[0] != key:
            self._last_fit = None
            table, start = training.table, perf_counter()
            decide = learner.fit(split, table, training.labels, costs.of_rows(table.rows))
            self._last_fit = key, decide, perf_counter() - start
        _, decide, seconds = self._last_fit
        own, true = costs.of_rows(split.test.rows), split.test_labels
        if not isinstance(own, RowCosts):
            return *score_decisions(true, decide(own), own, costs.positive), seconds
        decided = decide(own)
        _, *others = score_decisions(true, decided, own.table.numbers, costs.positive)
        return float(own.incurred(true, decided).mean()), *others, seconds


def _error_text(error: Exception) -> str:
    text = f"{type(error).__name__}: {str(error).strip()}"[:_MAX_ERROR_LENGTH]
    if lacks_memory(error):
        text = (
            f"MemoryError: Out of memory. Try fewer threads (--jobs) or fewer rows. {error}".strip()
        )
    return text.encode(errors="replace").decode()  # SQLite and Arrow refuse lone surrogates
