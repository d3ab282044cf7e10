"""Importance reweighting: any classifier, with each row weighted by how far its label holds."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fastcs.cleaning.clean_booster import booster_scores
from fastcs.cleaning.denoising import denoise
from fastcs.cleaning.evidence import training_rows
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs
from fastcs.core.noise import NoiseRates, labelled_rates, noise_matrix
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures, learn_schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import RawTable, fit_adapted
from fastcs.learners.baselines import Baseline, Table
from fastcs.learners.boost import CostBoostClassifier
from fastcs.learners.flip_rates import check_noise_rates
from fastcs.learners.stored.fields import Fields, Record


class ReweightedClassifier(Baseline):
    """Any classifier that takes weights, fitted as if to the true labels: Liu and Tao's method.

    A row's weight is the probability that its label is the true class, over the probability that
    this label is observed, both given its features. The second is a booster's, from folds that
    held the row out, and the first follows from it by the flip rates.

    Parameters
    ----------
    estimator : classifier that takes sample_weight, default a `CostTreeClassifier` without costs
    costs, actions, categorical_features
        As for `CostTreeClassifier`. Costs act in the decision alone, and so need an estimator with
        ``predict_proba``.
    noise_rates : "auto", None, DataFrame, square array or dict
        As for `NoiseAwareClassifier`.
    random_state : int, generator or None

    Attributes
    ----------
    noise_rates_ : DataFrame
        True × observed class, as estimated or given.

    References
    ----------
    Liu and Tao (2016). Classification with noisy labels by importance reweighting. IEEE
    Transactions on Pattern Analysis and Machine Intelligence 38(3).

    Examples
    --------
    >>> from fastcs import ReweightedClassifier
    >>> X, y = [[0]] * 200 + [[1]] * 100, ["good"] * 160 + ["bad"] * 140
    >>> model = ReweightedClassifier(costs={"bad": 5}, noise_rates={"good": 0.2}, random_state=0)
    >>> model.fit(X, y).predict([[0], [1]]).tolist()
    ['good', 'bad']
    """

    def __init__(
        self,
        estimator: Any = None,
        costs: Costs = None,
        *,
        actions: Actions = None,
        noise_rates: "NoiseRates | Literal['auto'] | None" = "auto",
        random_state: Seed = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.noise_rates = noise_rates
        self.random_state = random_state
        self.categorical_features = categorical_features

    @property
    def noise_rates_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return labelled_rates(self.flips_, self.classes_)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_noise_rates(self.noise_rates)

    @property
    def _fit_uses_costs(self) -> bool:
        return False

    def _learn(self, table: Table, labels: Ints, weights: Floats | None) -> None:
        random, n_classes = generator(self.random_state), len(self.classes_)
        self.flips_, self.distortion_ = np.eye(n_classes), np.ones(n_classes)
        if not isinstance(self.noise_rates, str | None):
            self.flips_ = noise_matrix(self.noise_rates, self.classes_, invertible=True)
        factors = np.ones(len(labels)) if weights is None else weights
        if np.ptp(labels) and (
            isinstance(self.noise_rates, str) or self.flips_.trace() < n_classes
        ):
            factors = factors * self._importances(table, labels, weights, random)
        self.members_ = self.voters_ = [self._fit_weighted(table, labels, random, factors)]

    def _importances(
        self, table: Table, labels: Ints, weights: Floats | None, random: np.random.Generator
    ) -> Floats:
        if isinstance(table, RawTable):
            table = EncodedTable(*learn_schema(table.X, self.categorical_features), table.groups)
        learned, evidence, _ = training_rows(
            table.knowing(table.source_groups, None), labels, weights
        )
        booster = CostBoostClassifier(random_state=int(random.integers(2**31)))
        observed = fit_adapted(booster, table, evidence.labels, learned, weights).model.oof_proba_
        among = np.ix_(learned, learned)
        if isinstance(self.noise_rates, str):
            self.flips_[among] = denoise(booster_scores(observed), evidence, None).noise.rates
        return importances(observed, evidence.labels, self.flips_[among])

    def _decisions(self, table: Table, costs: CostTable) -> Ints | None:
        return None

    def _describe(self) -> str:
        return "a model that is reweighted against label noise"

    def _to_record(self) -> Record:
        return Record(super()._to_record(), noise_rates=self.flips_)

    def _from_record(self, fields: Fields) -> None:
        super()._from_record(fields)
        self.flips_ = fields.floats("noise_rates", (len(self.classes_),) * 2, 0, 1)


def importances(observed: Floats, labels: Ints, rates: Floats) -> Floats:
    """Probabilities that no true ones could give under these ``rates`` count as the nearest that
    could, which keeps every weight bounded."""
    clean = (observed @ np.linalg.pinv(rates)).clip(min=0)
    clean /= clean.sum(axis=1, keepdims=True)
    rows = np.arange(len(labels))
    return clean[rows, labels] / (clean @ rates)[rows, labels].clip(min=1e-12)
