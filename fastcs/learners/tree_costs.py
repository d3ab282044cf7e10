"""How each cost method of the tree turns a cost matrix into class weights and a decision rule."""

from functools import lru_cache
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcs.core.costs import regrets
from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.model import Tree
from fastcs.kernels.common.prediction import DecisionRule

COST_METHODS = ("c5", "instance_weight", "threshold", "none")
_LIGHTEST = 1e-30  # keeps a tiny weight positive in float32


class TreeCosts(NamedTuple):
    regrets: Floats
    by_class: Floats  # what all the errors on a class cost together
    is_even: bool  # all errors cost the same, which is to have no costs
    has_free_class: bool
    unit: Floats  # a matrix in which every error costs 1
    ones: Floats  # one for each class

    def method_in_effect(self, method: str) -> str:
        if method in ("threshold", "none"):
            return method
        if self.is_even:
            return "none"
        # A class whose errors are free would weigh nothing and vanish from the probabilities.
        return "threshold" if self.weighs_classes(method) and self.has_free_class else method

    def weighs_classes(self, method: str) -> bool:
        return method == "instance_weight" or (method == "c5" and len(self.regrets) == 2)

    def class_weights(self, class_totals: NDArray[Any]) -> Floats:
        """In proportion to the cost of errors, and such that they keep the total weight."""
        totals = class_totals.tolist()  # NumPy's dot would give up the GIL, for two products
        mean_cost = sum(map(mul, self.by_class.tolist(), totals)) / sum(totals)
        return single(self.by_class / np.float32(mean_cost))

    def decision_rule(self, method: str, tree: Tree) -> DecisionRule:
        if method == "threshold":
            return DecisionRule(self.regrets, smoothed=True, needs_share=False, preferred=0)
        if method == "c5":
            return DecisionRule(self.regrets, smoothed=False, needs_share=True, preferred=0)
        root_label = int(tree.value[0].argmax())
        return DecisionRule(self.unit, smoothed=False, needs_share=False, preferred=root_label)


def tree_costs(matrix: Floats) -> TreeCosts:
    """Remembered, since a study fits thousands of small trees under a few matrices."""
    return _tree_costs(matrix.tobytes(), len(matrix))


def single(weights: Floats) -> Floats:
    """Rounded to float32 as in C5.0. Sums of these are exact, so ties between classes stay ties."""
    return np.maximum(weights, _LIGHTEST).astype(np.float32).astype(np.float64)


@lru_cache(maxsize=16)
def _tree_costs(cells: bytes, n_classes: int) -> TreeCosts:
    costs, unit = regrets(np.frombuffer(cells).reshape(n_classes, -1)), 1 - np.eye(n_classes)
    is_even = bool(np.abs(costs - unit).max() < 1e-9)
    return TreeCosts(
        costs, costs.sum(axis=1), is_even, not costs.any(axis=1).all(), unit, np.ones(n_classes)
    )
