"""A study's further metrics, built in or the user's own, each of one fit's test rows.

Of two classes, the positive one is scored. Of more, each that the rows have is scored against the
rest, and the mean is taken. What a fit cannot give, or the rows leave undefined, is NaN.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from fastcs.core.cost_table import RowCosts
from fastcs.core.errors import InputError, listing, plain
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.design.learners import Fitted
from fastcs.study.design.named import Named, check_function, named_entries

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log_loss


@dataclass
class Answers:
    """What one fit makes of the test rows."""

    true: Ints
    decided: Ints
    fitted: Fitted
    costs: RowCosts
    positive: int

    def scored_classes(self) -> list[int]:
        return (
            [self.positive] if len(self.costs.table.classes) == 2 else np.unique(self.true).tolist()
        )


def _by_ranking(score: Callable[[Any, Floats], float], answers: Answers) -> float:
    scores = answers.fitted.scores()
    if scores is None or not np.ptp(answers.true):
        return np.nan
    return fmean(score(answers.true == c, scores[:, c]) for c in answers.scored_classes())


def _log_loss(answers: Answers) -> float:
    if (proba := answers.fitted.probabilities()) is None:
        return np.nan
    of_true = proba[np.arange(len(proba)), answers.true]
    return -np.log(of_true.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)).mean()


def _brier(answers: Answers) -> float:
    """As in scikit-learn: from 0 to 1 for two classes, and to 2 for more."""
    if (proba := answers.fitted.probabilities()) is None:
        return np.nan
    errors = proba - (answers.true[:, None] == np.arange(proba.shape[1]))
    return (errors**2).sum(axis=1).mean() / (2 if proba.shape[1] == 2 else 1)


def _balanced_accuracy(answers: Answers) -> float:
    true = answers.true
    return np.mean([np.mean(answers.decided[true == code] == code) for code in np.unique(true)])


def _f1(answers: Answers) -> float:
    n_classes, true, decided = len(answers.costs.table.classes), answers.true, answers.decided
    hits, n_true, n_decided = (
        np.bincount(codes, minlength=n_classes)[:n_classes]
        for codes in (true[true == decided], true, decided)
    )
    sizes = n_true + n_decided
    scored = [answers.positive] if n_classes == 2 else sizes.nonzero()[0]
    return fmean(2 * hits[scored] / sizes[scored]) if sizes[scored].all() else np.nan


def _savings(answers: Answers) -> float:
    costs, n_classes = answers.costs, len(answers.costs.table.classes)
    constant = costs.by_decision(answers.true)[:, :n_classes].mean(axis=0).min()
    cost = costs.incurred(answers.true, answers.decided).mean()
    return 1 - cost / constant if constant > 0 else np.nan


# Each with its sign: 1 where lower is better, and -1 where higher is.
METRICS: dict[str, tuple[Callable[[Answers], float], int]] = {
    "roc_auc": (partial(_by_ranking, roc_auc_score), -1),
    "average_precision": (partial(_by_ranking, average_precision_score), -1),
    "log_loss": (_log_loss, 1),
    "brier": (_brier, 1),
    "balanced_accuracy": (_balanced_accuracy, -1),
    "f1": (_f1, -1),
    "savings": (_savings, -1),
}
_ALWAYS_GIVEN = ("cost", "accuracy", "false_alarm_rate", "miss_rate")


class Metric(Named):
    @property
    def sign(self) -> int:
        if isinstance(self.given, str):
            return METRICS[self.given][1]
        return -1 if getattr(self.given, "greater_is_better", True) else 1

    def score(self, answers: Answers) -> float:
        if isinstance(self.given, str):
            return float(METRICS[self.given][0](answers))
        table, proba = answers.costs.table, answers.fitted.probabilities()
        y_true, y_pred = table.classes[answers.true], table.decisions[answers.decided]
        try:
            value = self.given(y_true, y_pred, None if proba is None else proba.copy())
        except Exception as error:
            hint = " Its proba is None, as the learner has no predict_proba." * (proba is None)
            raise InputError(f"The metric {self.name!r} raised {error!r}.{hint}") from error
        value = plain(value[()] if isinstance(value, np.ndarray) else value)
        if not isinstance(value, Real):
            kind = type(value).__name__
            raise InputError(f"The metric {self.name!r} must return a number; it returned {kind}.")
        return float(value)


def study_metrics(metrics: Any, columns: Collection[str]) -> dict[str, Metric]:
    """``columns`` are the names that the tables of results have already."""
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
    taken = {*columns, *(f"{name}_se" for name in (*_ALWAYS_GIVEN, *chosen))}
    if clashes := [name for name in chosen if name in taken]:
        raise InputError(
            f"The results have a column {listing(clashes)} already. Rename the metric."
        )
    return chosen
