"""The route by which a file's row weights reach the learners of a comparison."""

from typing import Any

from sklearn.base import clone

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.base import CostClassifier


class WeightedRows(CostClassifier):
    """A learner that finds its training rows' weights itself, since a study has none to give.

    As in C5.0, weights shape the model and play no part in its score.
    """

    def __init__(self, learner: Any, weights: Floats) -> None:
        self.learner = learner
        self.weights = weights

    def _check_parameters(self) -> None:
        self.learner._check_parameters()

    @property
    def _fit_uses_costs(self) -> bool:
        return bool(self.learner._fit_uses_costs)

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        own = self.weights[table.rows]
        kept = own > 0
        self.learner_ = clone(self.learner)._fit_encoded(
            table.take(kept),
            labels[kept],
            self.classes_,
            self.cost_matrix_,
            own[kept] / own[kept].mean(),
        )

    def _decisions(self, table: EncodedTable, costs: Floats) -> Ints:
        return self.learner_._decisions(table, costs)
