"""AdaC2: AdaBoost with each row's cost as a factor in every update of its weight."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs, regrets
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.baselines import LEAST_DISTORTION, Baseline, Table, taught_by_costs
from fastcs.learners.stored.fields import Fields, Record, require
from fastcs.learners.stumps import Stumps, read_stumps


class AdaCostClassifier(Baseline):
    """AdaBoost with each row's cost as a factor in every update: AdaC2 of Sun et al.

    At equal costs it is scikit-learn's ``AdaBoostClassifier``.

    Parameters
    ----------
    estimator : classifier that takes sample_weight, optional
        By default scikit-learn's tree of one split. Its own costs are not used.
    costs, actions, categorical_features
        As for `CostTreeClassifier`. With many classes, a row's cost is the sum over its errors.
    n_estimators : int
        The most rounds. It stops at a model that is always right, or no better than chance.
    random_state : int, generator or None

    Notes
    -----
    ``predict`` is the weighted vote. The costs act in every round, so a large ratio soon gives
    every row the costly class. ``predict_proba`` is the softmax of the votes with the costs divided
    out once: it ranks the rows, but is not calibrated.

    References
    ----------
    Sun, Kamel, Wong and Wang (2007). Cost-sensitive boosting for classification of imbalanced
    data. Pattern Recognition 40(12).

    Examples
    --------
    >>> from fastcs import AdaCostClassifier
    >>> X, y = [[0]] * 100, ["good"] * 70 + ["bad"] * 30
    >>> AdaCostClassifier(costs={"bad": 5}, random_state=0).fit(X, y).predict([[0]]).tolist()
    ['bad']
    """

    stumps_: Stumps | None  # the members, where no estimator is given

    def __init__(
        self,
        estimator: Any = None,
        costs: Costs = None,
        *,
        actions: Actions = None,
        n_estimators: int = 50,
        random_state: Seed = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.categorical_features = categorical_features

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        self._learn_by_row_costs(
            table, labels, weights, CostTable(self.classes_, self.cost_matrix_)
        )

    def _learn_by_row_costs(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, costs: CostTable
    ) -> None:
        labels, _, stakes = taught_by_costs(labels, weights, costs)
        by_class = regrets(self.cost_matrix_).sum(axis=1)
        self.distortion_ = np.maximum(by_class / (by_class.max() or 1), LEAST_DISTORTION)
        random, n_others = generator(self.random_state), max(len(np.unique(labels)) - 1, 1)
        weights = np.ones(len(labels)) if weights is None else weights
        stakes = stakes if stakes.any() else stakes + 1
        strengths: list[float] = []
        self.members_ = self.voters_ = []
        self.stumps_ = Stumps.empty(table) if self.estimator is None else None
        inputs = self.stumps_ and self.stumps_.inputs(table)
        while len(strengths) < self.n_estimators:
            if self.stumps_ is None:
                self.members_.append(self._fit_weighted(table, labels, random, weights))
                is_wrong = self._member_predictions(self.members_[-1], table) != labels
            else:
                is_wrong = self.stumps_.add(inputs, labels, weights, random) != labels
            weights = weights * stakes
            wrong, right = weights[is_wrong].sum(), weights[~is_wrong].sum()
            if not (wrong and right):
                strengths.append(float(not (wrong and any(strengths))))
                break
            # A model that is worse than chance by its costs gets no vote, but they still act.
            strengths.append(max(np.log(right * n_others / wrong), 0.0))
            if strengths[-1] < 1e-12 and not np.ptp(stakes):
                break
            weights = weights * np.exp(strengths[-1] * is_wrong)
            weights /= weights.mean()
        self.strengths_ = np.array(strengths)

    def _votes(self, table: Table) -> Floats:
        """Rows × classes, as shares of all votes."""
        votes, rows = np.zeros((len(table), len(self.classes_))), np.arange(len(table))
        for strength, codes in zip(self.strengths_, self._answers_of_members(table), strict=True):
            votes[rows, codes] += strength
        return votes / (self.strengths_.sum() or 1)

    def _answers_of_members(self, table: Any) -> Iterator[Ints]:
        if self.stumps_ is not None:
            return self.stumps_.predictions(table)
        return (self._member_predictions(member, table) for member in self.members_)

    def _decisions(self, table: Table, costs: CostTable) -> Ints | None:
        return self._votes(table).argmax(axis=1).astype(np.int32)

    def _probabilities(self, table: Table) -> Floats:
        n_classes = len(self.classes_)
        scale = n_classes / max(n_classes - 1, 1) ** 2  # as in scikit-learn
        return softmax(scale * self._votes(table) - np.log(self.distortion_), axis=1)

    def _describe(self) -> str:
        return f"an AdaC2 vote of {len(self.strengths_):,} models"

    def _to_record(self) -> Record:
        if self.stumps_ is None:
            return Record(super()._to_record(), strengths=self.strengths_)
        stumps = self.stumps_.to_record()
        return Record(stumps=stumps, distortion=self.distortion_, strengths=self.strengths_)

    def _from_record(self, fields: Fields) -> None:
        self.strengths_, self.stumps_ = fields.floats("strengths", (None,), 0, 1e4), None
        if self.estimator is None:
            self.distortion_ = fields.floats("distortion", self.classes_.shape, LEAST_DISTORTION, 1)
            self.stumps_ = read_stumps(fields.record("stumps"), self.schema_, len(self.classes_))
        else:
            super()._from_record(fields)
        members = self.members_ if self.stumps_ is None else self.stumps_.splits
        require(len(members) == len(self.strengths_), "'strengths' has a wrong length")
