"""Instance weighting: any classifier, fitted with each row weighted by its cost."""

from typing import Any

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.baselines import ByStakes, Member, Table


class CostWeightedClassifier(ByStakes):
    """Any classifier that takes weights, with each row weighted by what an error on it costs.

    Parameters
    ----------
    estimator : classifier that takes sample_weight, default a `CostTreeClassifier` without costs
        It needs no ``predict_proba``. Its own costs are not used.
    costs, actions, categorical_features
        As for `CostTreeClassifier`. With many classes, a row's weight is the sum over its errors.
        The weights have mean 1.
    random_state : int, generator or None

    Notes
    -----
    ``predict`` is the estimator's own. ``predict_proba`` has the weights divided out. Under
    formulas it comes from a second fit, weighted by each class's mean cost.

    References
    ----------
    Ting (2002). An instance-weighting method to induce cost-sensitive trees. IEEE Transactions on
    Knowledge and Data Engineering 14(3).

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from fastcs import CostWeightedClassifier
    >>> X, y = [[0]] * 100, ["good"] * 70 + ["bad"] * 30
    >>> CostWeightedClassifier(SVC(), {"bad": 5}).fit(X, y).predict([[0]]).tolist()
    ['bad']
    """

    def __init__(
        self,
        estimator: Any = None,
        costs: Costs = None,
        *,
        actions: Actions = None,
        random_state: Seed = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.random_state = random_state
        self.categorical_features = categorical_features

    def _fit_members(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, stakes: Floats
    ) -> list[Member]:
        stakes = stakes if weights is None else stakes * weights
        return [self._fit_weighted(table, labels, generator(self.random_state), stakes)]

    def _decisions(self, table: Table, costs: CostTable) -> Ints | None:
        if costs.formula_cells and not self.cost_table_.varies:
            return None
        return self._member_predictions(self.voters_[0], table)

    def _describe(self) -> str:
        return "a cost-weighted model"
