"""The one worker function of a study: from a task to rows of results, on any thread or machine.

A tree can be fitted in 0.2 ms, and this code holds the GIL, so it does little per fit.
"""

import json
from collections.abc import Hashable, Iterator
from functools import lru_cache
from math import nan
from time import perf_counter
from typing import Any

import numpy as np

from fastcs.core.cost_table import CostTable, RowCosts
from fastcs.core.errors import lacks_memory
from fastcs.kernels.common.scores import score_decisions
from fastcs.study.design.arms import Arm, NoisyRows, Training
from fastcs.study.design.cost_settings import CostSetting
from fastcs.study.design.description import prediction_type
from fastcs.study.design.grid import ALL_ROWS, Task
from fastcs.study.design.learners import Fitted, LearnerAdapter
from fastcs.study.design.metrics import Answers
from fastcs.study.design.plan import Plan
from fastcs.study.design.settings import Settings
from fastcs.study.design.splits import Split
from fastcs.study.results.fits import METRICS, PREDICTIONS, Extras, FitRow

_NO_SCORES = (nan, nan, nan, nan, False, nan)
_MAX_ERROR_LENGTH = 1_000


class Fitter:
    """Runs the tasks of one plan, for any number of threads."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # The tasks of a fold follow one another, so the last few splits are all that is reused.
        self._split = lru_cache(maxsize=4)(
            lambda dataset, *keys: Split(plan.datasets[dataset], plan.sampling, *keys)
        )

    def run(self, task: Task) -> Iterator[FitRow]:
        """One row for each of the task's cells, as soon as it is known."""
        plan, repeat, fold = self._plan, task.repeat, task.fold
        split = self._split(task.dataset, repeat, fold)
        try:
            noisy = _NoisyFold(split, plan.settings, task.noise, task.level)
        except Exception as error:
            yield from ((cell[0], repeat, fold, *_failure(error, nan)) for cell in task.cells)
            return
        adapters, arms, settings = (
            plan.adapters,
            plan.settings.arms,
            plan.cost_settings[task.dataset],
        )
        for cell, learner, size, arm, costs in task.cells:
            outcome = noisy.outcome(adapters[learner], size, arms[arm], settings[costs])
            yield cell, repeat, fold, *outcome


class _NoisyFold:
    """The cells that share one set of flipped labels. What they have in common is done once."""

    def __init__(self, split: Split, settings: Settings, noise: str, level: float) -> None:
        self._split, self._train, self._test = split, split.train, split.test
        if level:
            self._train = settings.noise[noise].apply(split, "train", level)
            if "test_noise" in settings.values:
                self._test = settings.noise[noise].apply(split, "test", level)
        self._metrics = settings.metrics
        self._keeps_predictions = "keep_predictions" in settings.values
        self._rows: dict[float, NoisyRows] = {}
        self._trainings: dict[Hashable, Training] = {}
        self._scores: dict[Hashable, tuple[tuple[Any, ...], Extras]] = {}
        # Cells that share a fit are neighbours, so one model at a time is held.
        self._last_fit: tuple[tuple[Any, ...], Fitted, float] | None = None

    def outcome(
        self, learner: LearnerAdapter, size: float, arm: Arm, costs: CostSetting
    ) -> tuple[Any, ...]:
        """The values of ``fits.MEASURES``, the error, and the extras."""
        rows = self._rows.get(size) or self._rows.setdefault(size, self._of_size(size))
        actual_noise = rows.n_flipped / len(rows.flipped)
        try:
            asked = size, arm, costs.name if arm.uses_costs else None
            if asked not in self._trainings:
                self._trainings[asked] = arm.clean(rows, costs.of_rows(rows.sample))
            training = self._trainings[asked]
            key = learner, size, training.identity, costs.name
            if key not in self._scores:
                self._scores[key] = self._score(*self._fit(learner, size, training, costs), costs)
        except Exception as error:
            return _failure(error, actual_noise)
        scores, extras = self._scores[key]
        return *scores, actual_noise, training.precision, training.recall, None, extras

    def _of_size(self, size: float) -> NoisyRows:
        """A smaller sample has the same flips as the whole, on its rows."""
        split = self._split
        if size == ALL_ROWS:
            return NoisyRows(split, self._train, split.true_labels)
        is_in = split.subset(size)
        return NoisyRows(split, self._train.take(is_in), split.true_labels[is_in])

    def _fit(
        self, learner: LearnerAdapter, size: float, training: Training, costs: CostSetting
    ) -> tuple[Fitted, float]:
        key = learner, size, training.identity, costs.name if learner.uses_costs else None
        if self._last_fit is None or self._last_fit[0] != key:
            if self._keeps_predictions and self._last_fit and self._last_fit[0][0] is not learner:
                self._scores.clear()  # no later cell has that learner
            self._last_fit = None
            train, start = training.sample, perf_counter()
            fitted = learner.fit(self._split, train, self._test, costs.of_rows(train))
            self._last_fit = key, fitted, perf_counter() - start
        return self._last_fit[1:]

    def _score(
        self, fitted: Fitted, seconds: float, costs: CostSetting
    ) -> tuple[tuple[Any, ...], Extras]:
        own, true = costs.of_rows(self._test), self._test.labels
        decided = fitted.decide(own)
        if isinstance(own, RowCosts):
            _, *others = score_decisions(true, decided, own.table.numbers, costs.positive)
            scores = float(own.incurred(true, decided).mean()), *others, seconds
        else:
            scores = *score_decisions(true, decided, own, costs.positive), seconds
        if not (self._metrics or self._keeps_predictions):
            return scores, ()
        own = own if isinstance(own, RowCosts) else CostTable(self._split.classes, own).on(None)
        return scores, tuple(self._extras(Answers(true, decided, fitted, own, costs.positive)))

    def _extras(self, answers: Answers) -> Iterator[tuple[str, bytes]]:
        if self._metrics:
            values = {name: metric.score(answers) for name, metric in self._metrics.items()}
            yield METRICS, json.dumps(values).encode()
        if self._keeps_predictions:
            kept = np.empty(len(answers.true), prediction_type(len(self._split.classes)))
            proba = answers.fitted.probabilities()
            kept["row"], kept["true"], kept["decided"] = (
                self._test.rows,
                answers.true,
                answers.decided,
            )
            kept["proba"] = nan if proba is None else proba
            yield PREDICTIONS, kept.tobytes()


def _failure(error: Exception, actual_noise: float) -> tuple[Any, ...]:
    return *_NO_SCORES, actual_noise, nan, nan, _error_text(error), ()


def _error_text(error: Exception) -> str:
    text = f"{type(error).__name__}: {str(error).strip()}"[:_MAX_ERROR_LENGTH]
    if lacks_memory(error):
        text = (
            f"MemoryError: Out of memory. Try fewer threads (--jobs) or fewer rows. {error}".strip()
        )
    return text.encode(errors="replace").decode()  # SQLite and Arrow refuse lone surrogates
