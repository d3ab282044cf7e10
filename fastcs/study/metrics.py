"""A study's further metrics, built in or the user's own, each of one fit's test rows.

Of two classes, the positive one is scored. Of more, each that the rows have is scored against the
rest, and the mean is taken. What a fit cannot give, or the rows leave undefined, is NaN.
"""

from collections.abc import Callable
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import best_constant, capacity_limits
from fastcs.core.errors import InputError, listing, plain
from fastcs.core.metrics import savings_of
from fastcs.kernels.common.arrays import Ints
from fastcs.kernels.common.scores import score_classes, score_probabilities, score_ranking
from fastcs.study.fits import TAKEN_NAMES
from fastcs.study.fitting import Fitted
from fastcs.study.named import Named, check_function, named_entries
from fastcs.study.tuning import inner_model

Scores = tuple[float, ...]


class ScoredFit:
    """What one fit makes of the test rows. One pass over them gives several scores at once."""

    def __init__(
        self, true: Ints, decided: Ints, fitted: Fitted, costs: CostTable, positive: int
    ) -> None:
        self.true, self.decided, self.fitted = true, decided, fitted
        self.costs, self.positive = costs, positive
        self.passes: dict[Callable[[ScoredFit], Scores], Scores] = {}


def _of_ranking(scored: ScoredFit) -> Scores:
    if (scores := scored.fitted.scores()) is None:
        return np.nan, np.nan
    scores, true = np.require(scores, float, ["C", "W"]), scored.true
    if scores.shape[1] == 2:
        return score_ranking(true, scores, scored.positive, scores[:, scored.positive].argsort())
    codes = np.unique(true).tolist()
    by_class = [score_ranking(true, scores, code, scores[:, code].argsort()) for code in codes]
    return tuple(map(fmean, zip(*by_class, strict=True)))


def _of_probabilities(scored: ScoredFit) -> Scores:
    if (proba := scored.fitted.probabilities()) is None:
        return np.nan, np.nan
    return score_probabilities(scored.true, np.require(proba, float, ["C", "W"]))


def _of_classes(scored: ScoredFit) -> Scores:
    n_classes, n_decisions = scored.costs.numbers.shape
    counts = np.zeros((3, n_decisions))
    return score_classes(scored.true, scored.decided, n_classes, scored.positive, counts)


def _savings(scored: ScoredFit) -> Scores:
    limits = capacity_limits(scored.fitted.capacity, scored.costs.decisions, len(scored.true))
    _, constant = best_constant(scored.costs, scored.true, limits=limits)
    cost = scored.costs.incurred(scored.true, scored.decided).mean()
    return (savings_of(cost, constant) if constant > 0 else np.nan,)


def _n_leaves(scored: ScoredFit) -> Scores:
    """Of a single tree, whatever wraps it."""
    model = scored.fitted.model
    while model is not None:
        if hasattr(model, "get_n_leaves") or hasattr(model, "n_leaves_"):
            return (float(getattr(model, "n_leaves_", None) or model.get_n_leaves()),)
        model = inner_model(model)
    return (np.nan,)


# The pass that gives each, its place among that pass's scores, and 1 if lower is better, else -1.
METRICS: dict[str, tuple[Callable[[ScoredFit], Scores], int, int]] = {
    "roc_auc": (_of_ranking, 0, -1),
    "average_precision": (_of_ranking, 1, -1),
    "log_loss": (_of_probabilities, 0, 1),
    "brier": (_of_probabilities, 1, 1),
    "balanced_accuracy": (_of_classes, 0, -1),
    "f1": (_of_classes, 1, -1),
    "g_mean": (_of_classes, 2, -1),
    "mcc": (_of_classes, 3, -1),
    "savings": (_savings, 0, -1),
    "n_leaves": (_n_leaves, 0, 1),
}
_ALWAYS_GIVEN = ("cost", "accuracy", "false_alarm_rate", "miss_rate")


class Metric(Named):
    @property
    def sign(self) -> int:
        if isinstance(self.given, str):
            return METRICS[self.given][2]
        return -1 if getattr(self.given, "greater_is_better", True) else 1

    def score(self, scored: ScoredFit) -> float:
        if isinstance(self.given, str):
            scores_of, place, _ = METRICS[self.given]
            if scores_of not in scored.passes:
                scored.passes[scores_of] = scores_of(scored)
            return scored.passes[scores_of][place]
        table, proba = scored.costs, scored.fitted.probabilities()
        y_true, y_pred = table.classes[scored.true], table.decisions[scored.decided]
        try:
            value = self.given(y_true, y_pred, None if proba is None else proba.copy())
        except Exception as error:
            if proba is None:
                error.add_note("Its proba is None, as the learner has no predict_proba.")
            raise
        value = plain(value[()] if isinstance(value, np.ndarray) else value)
        if not isinstance(value, Real):
            kind = type(value).__name__
            raise InputError(f"The metric {self.name!r} must return a number; it returned {kind}.")
        return float(value)


def study_metrics(metrics: Any) -> dict[str, Metric]:
    if metrics is None or (isinstance(metrics, list | tuple | dict) and not metrics):
        return {}
    chosen = {}
    for name, given in named_entries("metrics", metrics, [*METRICS, *_ALWAYS_GIVEN]).items():
        if given in _ALWAYS_GIVEN and given != name:
            raise InputError(f"Every study has the column {given!r}, and it takes no other name.")
        if callable(given):
            check_function(f"The metric {name!r}", given, "y_true, y_pred, proba")
        if given not in _ALWAYS_GIVEN:
            chosen[name] = Metric(name, given)
    taken = {*TAKEN_NAMES, *(f"{name}_se" for name in (*_ALWAYS_GIVEN, *chosen))}
    if clashes := [name for name in chosen if name in taken]:
        raise InputError(
            f"The results have a column {listing(clashes)} already. Rename the metric."
        )
    return chosen
