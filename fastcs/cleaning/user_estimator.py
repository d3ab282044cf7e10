"""A user's classifier in place of the default base models: its input and its out-of-fold scores."""

from typing import Any

import numpy as np
from sklearn import config_context, get_config

from fastcs.cleaning.base_models import out_of_bag
from fastcs.core.labels import Labels
from fastcs.core.threads import count_threads
from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import held_out_folds
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.threads import in_threads
from fastcs.learners.adapter import AdaptedClassifier, RawTable, fit_adapted
from fastcs.learners.boost import CostBoostClassifier
from fastcs.learners.forest import CostForestClassifier
from fastcs.learners.parameters import fresh_copy, parameters_named, seeded_copy

N_FOLDS = 5


def fit_user_estimator(
    estimator: Any,
    table: EncodedTable | RawTable,
    labels: Ints,
    classes: Labels,
    weights: Floats | None,
    groups: Ints | None,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[AdaptedClassifier, Floats]:
    """The estimator fitted to all rows without costs, and its out-of-fold probabilities."""
    estimator = seeded_copy(estimator, int(random.integers(2**31)), keep_generators=True)
    estimator.set_params(**dict.fromkeys(parameters_named("costs", estimator)))

    def fit(rows: Any) -> AdaptedClassifier:
        row_weights = None if weights is None else weights[rows] / weights[rows].mean()
        return fit_adapted(
            fresh_copy(estimator), table.take(rows), labels[rows], classes, row_weights
        )

    def score_fold(fold: int) -> Floats:
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if not np.ptp(labels[train]):  # many classifiers refuse a single class
            return np.eye(len(classes))[np.full(len(test), labels[train[0]])]
        with config_context(**config):
            return fit(train).probabilities(table.take(test))

    if isinstance(table, EncodedTable):
        table = table.grouped(groups)
    whole = fit(np.arange(len(labels)))
    if isinstance(table, EncodedTable):
        if isinstance(whole.model, CostForestClassifier):
            return whole, out_of_bag(whole.model, table, labels, weights, random)
        if isinstance(whole.model, CostBoostClassifier) and whole.model.oof_scores_ is not None:
            return whole, whole.model.oof_proba_
    folds = held_out_folds(labels, groups, N_FOLDS, random)
    config = get_config()  # which is a setting of one thread
    parts = in_threads(score_fold, np.unique(folds), count_threads(n_jobs))
    out_of_fold = np.empty((len(labels), len(classes)))
    out_of_fold[np.argsort(folds, kind="stable")] = np.concatenate(parts)
    return whole, out_of_fold
