"""One file's labelled rows with the costs of errors: what compare, fit and audit start from."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from fastcs.cleaning.checks import Checks, estimate_truth
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import cost_table
from fastcs.core.decisions import Capacity, Limits, best_constant, capacity_limits
from fastcs.core.errors import InputError, listing
from fastcs.core.metrics import average_cost
from fastcs.core.wording import option
from fastcs.io.table import Table
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.policy.policy import Policy


class Problem(NamedTuple):
    table: Table
    entry: dict[str, Any]  # the arguments of ``read_table`` that give it
    y: pd.Series
    all_costs: pd.DataFrame  # true × decision; test rows may have a class that ``y`` lacks
    noise_rates: Floats | None = None  # where the user gives them, for the classes of ``y``
    cost_only: tuple[str, ...] = ()
    capacity: Capacity = None
    base_rate: dict[str, float] | None = None
    chances: Floats | None = None  # with which rows were checked, where they are a sample

    @property
    def costs(self) -> pd.DataFrame:
        learned = self.all_costs.index.isin(self.y.unique())
        return self.all_costs.loc[learned, [*learned, *[True] * len(self.actions)]]

    @property
    def actions(self) -> list[Any]:
        return self.all_costs.columns[len(self.all_costs) :].tolist()

    @property
    def row_costs(self) -> CostTable:
        return cost_table(self.costs, self.costs.index.to_numpy(), self.actions).on(self.table.X)

    @property
    def labels(self) -> Ints:
        return self.costs.index.get_indexer(self.y).astype(np.int32)

    @property
    def features(self) -> pd.DataFrame:
        return self.table.X.drop(columns=list(self.cost_only))

    @property
    def weights(self) -> Floats:
        """For scoring. Those that a file's format brings along only shape the models."""
        weights = self.table.sample_weight if self.table._has_weight_column else None
        return np.ones(len(self.y)) if weights is None else weights / weights.mean()

    @property
    def shares_of_capacity(self) -> dict[Any, float]:
        """A number of rows is one of the whole file, of which each fold gets its part."""
        return {
            name: most if isinstance(most, float) else min(most / len(self.y), 1.0)
            for name, most in (self.capacity or {}).items()
        }

    def checks(self, rows: Ints, probabilities: Floats) -> Checks | None:
        """What the checks say of these rows' true classes, given their held-out probabilities."""
        if self.chances is None:
            return None
        checked = self.costs.index.get_indexer(self.table.checked).astype(np.int32)
        return estimate_truth(probabilities, self.labels[rows], checked[rows], self.chances[rows])

    def limits(self, n_rows: int) -> Limits:
        return capacity_limits(self.shares_of_capacity, self.costs.columns.to_numpy(), n_rows)

    def deciding(self, learner: Any, capacity: Capacity) -> Any:
        """The learner within a `Policy`, if it takes one to keep to the problem's terms."""
        if not (self.cost_only or capacity):
            return learner
        return Policy(learner, cost_only=list(self.cost_only) or None, capacity=capacity or None)

    @property
    def noise_parameter(self) -> Any:
        """The ``noise_rates`` of a learner that has them, in a form that a study file can hold."""
        if self.noise_rates is None:
            return "auto"
        return None if np.diagonal(self.noise_rates).min() == 1 else self.noise_rates.tolist()

    def fit(self, learner: Any) -> Any:
        """A learner that takes no checked rows has their labels put right, as in a study."""
        table, y = self.table, self.y
        known = {"groups": table.groups, "checked": table.checked}
        taken = {name: rows for name, rows in known.items() if has_fit_parameter(learner, name)}
        if table.checked is not None and "checked" not in taken:
            y = table.checked.where(table.checked.notna(), y).astype(y.dtype)
            if lost := set(self.y) - set(y):
                raise InputError(
                    f"{option('checked')} leaves no row with the label {listing(lost)}."
                )
        model = self.deciding(learner, self.capacity)
        model.set_params(costs=self.costs, actions=self.actions or None)
        learner.fit(self.features, y, sample_weight=table.sample_weight, **taken)
        return model

    def best_constant(self, weights: Floats | None = None) -> tuple[Any, float]:
        """The cheapest class or action to give to every row, and its cost per row."""
        code, cost = best_constant(self.row_costs, self.labels, weights, self.limits(len(self.y)))
        return self.costs.columns.tolist()[code], cost

    def test_cost(self, model: Any = None, answer: Any = None) -> float:
        """The cost per row of a C5.0 ``.test`` file, for a model or else a constant answer."""
        test = self.table.test
        assert test is not None
        assert test.y is not None
        answer = self.best_constant()[0] if answer is None else answer
        answers = model.decide(test.X) if model else [answer] * len(test.y)
        return average_cost(test.y, answers, self.all_costs, X=test.X)
