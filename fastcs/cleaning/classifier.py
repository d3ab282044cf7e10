"""The noise-aware classifier: cost-blind models, a blend that undoes the noise, then the costs."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from fastcs.cleaning.base_models import BaseModels, fit_base_models, read_base_models
from fastcs.cleaning.blend import PROBABILITY_SCORES, Blend, probability_scores
from fastcs.cleaning.clean_booster import (
    AroundBooster,
    booster_scores,
    fold_blend_into,
    is_whole_booster,
)
from fastcs.cleaning.denoising import denoise
from fastcs.cleaning.doubt import doubt_message
from fastcs.cleaning.evidence import training_rows
from fastcs.cleaning.noise_estimate import NoiseEstimate, known_rates, read_noise_estimate
from fastcs.cleaning.user_estimator import fit_user_estimator
from fastcs.core.base_rates import BaseRate, known_shares
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs
from fastcs.core.errors import InputError, about, warn
from fastcs.core.noise import NoiseRates, labelled_rates, noise_matrix
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures, Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import AdaptedClassifier
from fastcs.learners.flip_rates import check_noise_rates, warn_past_break_even
from fastcs.learners.forest import CostForestClassifier
from fastcs.learners.meta_estimator import MetaEstimator, has_costs
from fastcs.learners.parameters import check_classifier
from fastcs.learners.stored.fields import Fields, Record

_PREDICTION_CELLS = 1_000_000  # rows × classes at a time, since each model has its own


class NoiseAwareClassifier(AroundBooster, MetaEstimator):
    """The cheapest decision on clean probabilities, learned from labels that are partly wrong.

    It fits cost-blind models to the labels as they are, and scores each training row without its
    own label. From those scores it estimates how often each class is mislabelled as each other,
    with bounds, and what the probabilities would be without that noise. It needs no tuning.

    Parameters
    ----------
    estimator : classifier with predict_proba, optional
        By default a blend of a booster, a forest and, on a small table, pruned trees and two
        ridge regressions. A `CostBoostClassifier` alone is the small model to deploy: it keeps
        ``monotone``, and offers ``explain``, ``reasons`` and ``to_sql``. A Pipeline gets ``X`` as
        it is; a bare classifier from outside fastcs gets one-hot, imputed and scaled columns. It
        is fitted six times, and without any ``costs`` of its own.
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). Costs act in the decision alone.
        A price may be a formula over the columns of ``X``, such as ``"0.75 * amount"``.
    actions : list of names, optional
        Decisions that are no class, for ``decide``. ``costs`` prices each for every true class.
    noise_rates : "auto", None, DataFrame, square array or dict
        The probability that each true class (row) is labelled as each class (column). "auto"
        estimates them, and None trusts the labels. ``{"bad": 0.2}`` says that a fifth of the rows
        that are truly bad carry another label, each as likely, and that no other row does.
    base_rate : dict of class and share, optional
        What you know of a class's true share of the training rows, as in ``{"bad": 0.07}``. It
        counts as uncertain evidence on the rates, and may well be a fifth off.
    n_jobs : int, optional
        Threads; -1 for all cores. It changes no result.
    random_state : int, Generator, RandomState or None
    categorical_features : list of names, positions or booleans, optional
        Columns to read as categories although they hold numbers, or are part of an array.

    Attributes
    ----------
    classes_ : array
    noise_rates_ : DataFrame
        True × observed class, as estimated or given.
    noise_bounds_ : DataFrame
        For each (true, observed), ``low`` and ``high``: a 90% interval of that rate. With checked
        rows, it holds also where mistakes follow the features. Without, it is that of random flips,
        and only ``low`` says something of other mistakes.

    References
    ----------
    Zhu, Wu, Khoshgoftaar and Shi (2007). An empirical study of the noise impact on cost-sensitive
    learning. IJCAI.

    Patrini, Rozza, Menon, Nock and Qu (2017). Making deep neural networks robust to label noise: a
    loss correction approach. CVPR.

    Examples
    --------
    A fifth of the good rows are labelled bad, which at these costs would condemn them all.

    >>> from fastcs import NoiseAwareClassifier
    >>> X = [[0]] * 200 + [[1]] * 100
    >>> y = ["good"] * 160 + ["bad"] * 140
    >>> rates = [[1.0, 0.0], [0.2, 0.8]]
    >>> model = NoiseAwareClassifier(costs={"bad": 5}, noise_rates=rates, random_state=0)
    >>> model.fit(X, y).predict([[0], [1]]).tolist()
    ['good', 'bad']
    """

    learner_: BaseModels | AdaptedClassifier | None  # None where there is a single class to learn
    blend_: Blend  # it has no slopes where the learner's own probabilities are the clean ones
    noise_estimate_: NoiseEstimate | None  # a file of version 1 has none

    def __init__(
        self,
        estimator: Any = None,
        *,
        costs: Costs = None,
        actions: Actions = None,
        noise_rates: "NoiseRates | Literal['auto'] | None" = "auto",
        base_rate: BaseRate = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.noise_rates = noise_rates
        self.base_rate = base_rate
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.categorical_features = categorical_features

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        checked: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from the table ``X`` and its labels ``y``.

        Parameters
        ----------
        sample_weight : array-like, optional
            Relative: its unit changes nothing, and a row of weight 0 is dropped.
        checked : array-like, optional
            As long as ``y``: the true label where someone has verified the row, and missing
            elsewhere. The rows may be picked at random, by `plan_checks` or from the top of an
            audit. Give those found right too, and leave ``y`` as it was.
        groups : array-like, optional
            Rows with one value, such as a customer's, are held out together, as copies always are.
        """
        return self._fit_user_rows(X, y, sample_weight, groups, checked)

    @property
    def noise_bounds_(self) -> pd.DataFrame:
        check_is_fitted(self)
        if self.noise_estimate_ is None:
            raise AttributeError("This model was saved without noise_bounds_. Fit it again.")
        return self.noise_estimate_.bounds(self.classes_)

    @property
    def noise_rates_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return labelled_rates(self.flips_, self.classes_)

    def _check_parameters(self) -> None:
        check_noise_rates(self.noise_rates)
        if self.base_rate is not None and not isinstance(self.noise_rates, str):
            raise InputError(
                "A base rate is evidence on the noise rates, which are given here. Leave out one "
                "of the two. For rows that were sampled in other shares, recalibrate a Policy."
            )
        CostForestClassifier(n_jobs=self.n_jobs)._check_parameters()
        if self.estimator is not None:
            with about("estimator"):
                check_classifier(self.estimator, "predict_proba")

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        costs = self._costs
        if costs.formula_cells:  # which are the same on every row
            costs = CostTable(self.classes_, costs.matrix)
        self._learn_by_row_costs(table, labels, weights, costs)

    def _learn_by_row_costs(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, costs: CostTable
    ) -> None:
        """The costs shape nothing. They say how much hangs on the rates."""
        n_classes, random = len(self.classes_), generator(self.random_state)
        learned, evidence, groups = training_rows(table, labels, weights)
        labels, self.learned_classes_ = evidence.corrected, learned
        given = np.eye(n_classes)
        if not isinstance(self.noise_rates, str | None):
            given = noise_matrix(self.noise_rates, self.classes_, invertible=True)
        known = None if isinstance(self.noise_rates, str) else given[np.ix_(learned, learned)]
        shares = None if self.base_rate is None else known_shares(self.base_rate, self.classes_)
        undo = partial(
            denoise,
            known_labels=evidence,
            known=known,
            base_rate=None if shares is None else shares[learned],
            costs=costs if len(learned) == n_classes else None,
        )
        if len(learned) == 1:
            self.learner_, self.blend_ = None, Blend(np.zeros(0), np.zeros(1))
            noise = known_rates(np.eye(1), np.ones(1))
        elif self.estimator is None:
            self.learner_, out_of_fold = fit_base_models(
                table.grouped(groups),
                labels,
                len(learned),
                weights,
                random,
                self.n_jobs,
                keeps_no_row=True,
            )
            self.blend_, noise, _ = undo(out_of_fold.scores())
        else:
            self.learner_, held_out = fit_user_estimator(
                self.estimator,
                table,
                labels,
                self.classes_[learned],
                weights,
                groups,
                random,
                self.n_jobs,
            )
            if is_whole_booster(self.learner_):
                blend, noise, _ = undo(booster_scores(held_out))
                self.blend_ = fold_blend_into(self.learner_.model, blend)
            else:
                self.blend_, noise, _ = undo(probability_scores(held_out))
        noise = noise.among(n_classes, learned)
        self.noise_estimate_ = noise if known is None else known_rates(given, noise.shares)
        self.flips_ = self.noise_estimate_.rates

    def _probabilities(self, table: EncodedTable) -> Floats:
        probabilities = np.zeros((len(table), len(self.classes_)))
        step = _PREDICTION_CELLS // len(self.classes_)
        for start in range(0, len(table), step):
            rows = np.arange(start, min(start + step, len(table)))
            clean = self._clean_probabilities(table.take(rows))
            probabilities[start : start + step, self.learned_classes_] = clean
        return probabilities

    def _clean_probabilities(self, table: EncodedTable) -> Floats:
        if self.learner_ is None:
            return np.ones((len(table), 1))
        if isinstance(self.learner_, AdaptedClassifier):
            observed = self.learner_.probabilities(table)
            is_clean = not len(self.blend_.slopes)  # the noise is undone in a booster's leaves
            return observed if is_clean else self.blend_.clean(probability_scores(observed))
        return self.blend_.clean(self.learner_.scores(table))

    def _describe(self) -> str:
        return "a noise-aware model"

    def _to_record(self) -> Record:
        record = Record(
            learned_classes=self.learned_classes_,
            noise_rates=self.flips_,
            slopes=self.blend_.slopes,
            intercepts=self.blend_.intercepts,
        )
        if self.noise_estimate_ is not None:
            record["noise_bounds"] = self.noise_estimate_.to_record()
        if isinstance(self.learner_, AdaptedClassifier):
            record["wrapped"] = self.learner_.model
        elif self.learner_ is not None:
            record["panel"] = self.learner_.to_record()
        return record

    def _from_record(self, fields: Fields) -> None:
        n_classes = len(self.classes_)
        self.learned_classes_ = learned = fields.learned_classes(n_classes)
        self.flips_ = fields.floats("noise_rates", (n_classes, n_classes), 0, 1)
        self.noise_estimate_ = None
        if "noise_bounds" in fields.names():
            self.noise_estimate_ = read_noise_estimate(fields.record("noise_bounds"), self.flips_)
        if len(learned) == 1:
            self.learner_, n_scores = None, 0
        elif self.estimator is None:
            stored = fields.record("panel")
            self.learner_ = read_base_models(stored, self.schema_, len(learned), self.n_jobs)
            n_scores = self.learner_.n_scores
        else:
            self.learner_ = self._read_wrapped(fields, self.classes_[learned])
            n_scores = 0 if is_whole_booster(self.learner_) else PROBABILITY_SCORES
        self.blend_ = Blend(
            slopes=fields.weights("slopes", n_scores),
            intercepts=fields.weights("intercepts", len(learned)),
        )

    def _warn_about_fit(self, table: EncodedTable, labels: Ints) -> None:
        if self.costs is None and self.estimator is not None and has_costs(self.estimator):
            warn(
                "The costs of the wrapped estimator are not used. Give them to "
                "NoiseAwareClassifier itself, which applies them once the noise is undone.",
            )
        if isinstance(self.noise_rates, str):
            noise, name = self.noise_estimate_, type(self).__name__
            doubt = doubt_message(noise) if noise is not None and noise.doubt else ""
            warn_past_break_even(name, self.flips_, self.cost_matrix_, self.classes_, doubt)
