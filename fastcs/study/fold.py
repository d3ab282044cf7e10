"""One fold under one noise model and level: from its cells to their figures.

A tree can be fitted in 0.2 ms, so this code does little for each fit.
"""

import traceback
from collections.abc import Hashable
from functools import partial
from math import nan
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from fastcs.core.errors import lacks_memory
from fastcs.data.labelled import EncodedRows
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.scores import score_decisions
from fastcs.study.cleaning import Arm, NoisyRows, Training
from fastcs.study.costs import CostSetting
from fastcs.study.description import prediction_type
from fastcs.study.fitting import Fitted, StudyLearner
from fastcs.study.grid import ALL_ROWS
from fastcs.study.identity import part_name
from fastcs.study.metrics import Metric, ScoredFit
from fastcs.study.noise import NoiseModel
from fastcs.study.parcel import is_users_file
from fastcs.study.splits import Split

_MAX_ERROR_LENGTH = 1_000


class NoisyFold:
    """The cells that share one set of flipped labels. What they have in common is done once.

    ``running`` is the axis and the name of the part that was called last, for an error to name.
    """

    def __init__(
        self, split: Split, metrics: dict[str, Metric], keeps_predictions: bool = False
    ) -> None:
        self.split, self.train, self.test = split, split.train, split.test
        self.running, self.actual_noise = ("noise", ""), nan
        self._metrics, self._keeps_predictions = metrics, keeps_predictions
        self.true_rates = partial(_true_rates, split, split.train, None, 0.0)  # seldom asked for
        self._rows: dict[float, NoisyRows] = {}
        self._trainings: dict[Hashable, Training] = {}
        self._scores: dict[Hashable, tuple[tuple[Any, ...], list[float], bytes, str]] = {}
        # Cells that share a fit are neighbours, so one model at a time is held.
        self._last_fit: tuple[tuple[Any, ...], Fitted, float] | None = None

    def add_noise(self, noise: NoiseModel, level: float, to_test_rows: bool) -> None:
        if level:
            self.running = "noise", noise.name
            self.train = noise.apply(self.split, "train", level)
            self.true_rates = partial(_true_rates, self.split, self.train, noise, level)
            if to_test_rows:
                self.test = noise.apply(self.split, "test", level)

    def training(self, size: float, arm: Arm, costs: CostSetting) -> Training:
        rows = self._rows.get(size) or self._rows.setdefault(size, self._of_size(size))
        self.actual_noise = rows.n_flipped / len(rows.flipped)
        key = size, arm, costs.name if arm.uses_costs else None
        if key not in self._trainings:
            self.running = "cleaning", arm.name
            self._trainings[key] = arm.clean(rows, costs.of_rows(rows.sample))
        return self._trainings[key]

    def figures(
        self, learner: StudyLearner, size: float, arm: Arm, costs: CostSetting
    ) -> tuple[tuple[Any, ...], bytes, str]:
        """The values of ``FIGURES`` and the metrics, any kept predictions, and chosen
        parameters."""
        training = self.training(size, arm, costs)
        key = learner, size, training.identity, costs.name
        if key not in self._scores:
            self.running = "learner", learner.name
            self._scores[key] = self._score(*self._fit(learner, size, training, costs), costs)
        scores, metrics, predictions, parameters = self._scores[key]
        noise_figures = self.actual_noise, training.precision, training.recall
        return (*scores, *noise_figures, training.seconds, *metrics), predictions, parameters

    def blame(self, error: BaseException) -> str:
        """The error's message, with the part and the line that raised it."""
        message = " ".join([str(error).strip(), *getattr(error, "__notes__", [])])
        if lacks_memory(error):
            message = f"Out of memory. Try fewer jobs or fewer rows. {message}".strip()
        frames = traceback.extract_tb(error.__traceback__)
        frame = next((f for f in reversed(frames) if is_users_file(f.filename)), frames[-1])
        place = f"{part_name(**dict([self.running]))}, at {Path(frame.filename).name}"
        text = f"{type(error).__name__}: {message}"[:_MAX_ERROR_LENGTH]
        text += f" (in {place}, line {frame.lineno})"
        return text.encode(errors="replace").decode()  # SQLite and Arrow refuse lone surrogates

    def _of_size(self, size: float) -> NoisyRows:
        """A smaller sample has the same flips as the whole, on its rows."""
        split = self.split
        if size == ALL_ROWS:
            return NoisyRows(split, self.train, split.true_labels, self.true_rates)
        is_in = split.subset(size)
        return NoisyRows(split, self.train.take(is_in), split.true_labels[is_in], self.true_rates)

    def _fit(
        self, learner: StudyLearner, size: float, training: Training, costs: CostSetting
    ) -> tuple[Fitted, float]:
        key = learner, size, training.identity, costs.name if learner.uses_costs else None
        if self._last_fit is None or self._last_fit[0] != key:
            if self._last_fit and self._last_fit[0][0] is not learner:
                self._scores.clear()  # no later cell has that learner
            self._last_fit = None
            rates = self.true_rates() if learner.is_told_rates else None
            train, start = training.sample, perf_counter()
            fitted = learner.fit(self.split, train, self.test, costs.of_rows(train), rates)
            self._last_fit = key, fitted, perf_counter() - start
        return self._last_fit[1:]

    def _score(
        self, fitted: Fitted, seconds: float, costs: CostSetting
    ) -> tuple[tuple[Any, ...], list[float], bytes, str]:
        table, true = costs.of_rows(self.test), self.test.labels
        decided = fitted.decide(table)
        scores = *score_decisions(true, decided, table.numbers, costs.positive), seconds
        if table.formula_cells:
            scores = float(table.incurred(true, decided).mean()), *scores[1:]
        if not (self._metrics or self._keeps_predictions):
            return scores, [], b"", fitted.parameters
        scored, values = ScoredFit(true, decided, fitted, table, costs.positive), []
        predictions = self._predictions(scored) if self._keeps_predictions else b""
        for metric in self._metrics.values():
            if callable(metric.given):
                fitted.probabilities()  # first, since its errors are the learner's
                self.running = "metric", metric.name
            values.append(metric.score(scored))
        return scores, values, predictions, fitted.parameters

    def _predictions(self, scored: ScoredFit) -> bytes:
        kept = np.empty(len(scored.true), prediction_type(len(self.split.classes)))
        kept["row"], kept["true"], kept["decided"] = self.test.rows, scored.true, scored.decided
        proba = scored.fitted.probabilities()
        kept["proba"] = nan if proba is None else proba
        return kept.tobytes()


def _true_rates(split: Split, train: EncodedRows, noise: NoiseModel | None, level: float) -> Floats:
    """True × observed class: the noise model's own, or else as they came out on these rows."""
    is_all_added = split.dataset.data.true_labels is None
    if noise and is_all_added and (rates := noise.stated_rates(split, level)) is not None:
        return rates
    n_classes = len(split.classes)
    counts = np.bincount(split.true_labels * n_classes + train.labels, minlength=n_classes**2)
    counts = counts.reshape(n_classes, n_classes)
    counts += np.diag(counts.sum(axis=1) == 0)
    return counts / counts.sum(axis=1, keepdims=True)
