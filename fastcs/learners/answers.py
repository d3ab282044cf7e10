"""A model's answers for some rows: the one path from probabilities to decisions."""

from functools import cached_property
from typing import TYPE_CHECKING

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import UNLIMITED, Rationing, allocate, cheapest_decision
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints

if TYPE_CHECKING:
    from fastcs.learners.base import CostClassifier


class Answers:
    """What follows from some rows' probabilities. ``costs`` are always those of these rows."""

    def __init__(self, probabilities: Floats) -> None:
        self.probabilities = probabilities

    def __len__(self) -> int:
        return len(self.probabilities)

    def expected(self, costs: CostTable) -> Floats:
        """Rows × decisions."""
        return costs.expected(self.probabilities)

    def predicted(self, costs: CostTable) -> Ints:
        """The code of each row's cheapest class."""
        return cheapest_decision(self.probabilities, costs.without_actions())

    def decided(self, costs: CostTable, rationing: Rationing = UNLIMITED) -> Ints:
        """The code of each row's class or action, at the least total expected cost."""
        if costs.actions or rationing.limits or rationing.prices is not None:
            return rationing.decide(self.expected(costs))
        return self.predicted(costs)


class LearnerAnswers(Answers):
    """A learner may follow a published rule. It is asked for probabilities at most once."""

    def __init__(self, model: "CostClassifier", table: EncodedTable) -> None:
        self._model, self._table = model, table

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def probabilities(self) -> Floats:  # type: ignore[override]
        return self._model._probabilities(self._table)

    def expected(self, costs: CostTable) -> Floats:
        return costs.expected(self._model._cost_free(self.probabilities, costs))

    def predicted(self, costs: CostTable) -> Ints:
        model, costs = self._model, costs.without_actions()
        if (by_own_rule := model._decisions(self._table, costs)) is not None:
            return by_own_rule
        if not costs.formula_cells:
            return super().predicted(costs)
        predicted, learned = allocate(self.expected(costs), {}), model.cost_table_
        # A formula that never varied stands for its number, to which a learner's own rule applies.
        if not learned.varies and (same := costs.matches(learned.matrix)).any():
            predicted[same] = self.predicted(CostTable(costs.classes, learned.matrix))[same]
        return predicted
