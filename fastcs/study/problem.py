"""One file's labelled rows with the costs of errors: what compare, fit and audit start from."""

from typing import Any, NamedTuple

import pandas as pd

from fastcs.core.metrics import average_cost
from fastcs.core.saturation import constant_answer_costs
from fastcs.io.table import Table
from fastcs.study.execution.fit_progress import fit_progress


class Problem(NamedTuple):
    table: Table
    entry: dict[str, Any]  # the arguments of ``read_table`` that give it
    y: pd.Series
    all_costs: pd.DataFrame  # true × predicted; test rows may have a class that ``y`` lacks

    @property
    def costs(self) -> pd.DataFrame:
        learned = self.all_costs.index.isin(self.y.unique())
        return self.all_costs.loc[learned, learned]

    def fit(self, learner: Any) -> Any:
        learner.set_params(costs=self.costs)
        with fit_progress():
            return learner.fit(self.table.X, self.y, sample_weight=self.table.sample_weight)

    def best_constant(self) -> tuple[Any, float]:
        """The cheapest answer to give to every row, and its cost per row."""
        shares = self.y.value_counts(normalize=True)[self.costs.index].to_numpy()
        costs = constant_answer_costs(shares, self.costs.to_numpy())
        return self.costs.index.tolist()[costs.argmin()], float(costs.min())

    def test_cost(self, model: Any = None) -> float:
        """The cost per row of a C5.0 ``.test`` file, for a model or else the best constant."""
        test = self.table.test
        assert test is not None
        assert test.y is not None
        answers = model.predict(test.X) if model else [self.best_constant()[0]] * len(test.y)
        return average_cost(test.y, answers, self.all_costs)
