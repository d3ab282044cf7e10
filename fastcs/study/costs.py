"""A study's cost ratios or named costs, as one matrix for each data set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.cost_table import AnyCosts, RowCosts
from fastcs.core.costs import Actions, cost_matrix, cost_table
from fastcs.core.errors import InputError, about
from fastcs.core.labels import Labels
from fastcs.core.metrics import positive_class
from fastcs.core.saturation import break_even_rates, constant_answer_costs
from fastcs.data.labelled import EncodedRows
from fastcs.data.simulation import bayes_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.study.datasets import StudyDataset
from fastcs.study.description import CostsDescription


class CostSetting(NamedTuple):
    """One cost matrix on one data set. Under formulas, it is the mean of the rows' ``own``."""

    name: str
    ratio: float | None
    matrix: Floats
    positive: int
    own: RowCosts | None = None  # of all rows, where there are formulas or actions

    def of_rows(self, sample: EncodedRows) -> AnyCosts:
        """Noise in a row's features leaves its costs. A user's cleaning gives them anew."""
        if self.own is None:
            return self.matrix
        if sample.rows is None:
            return self.own.table.on(sample.X, sample.table.rows)
        return self.own.take(sample.rows)

    def cells(self) -> list[list[Any]]:
        """True class × decision, as a study file has them."""
        return (self.matrix if self.own is None else self.own.table.to_frame().values).tolist()

    def equals(self, costs: Any, classes: Labels) -> bool:
        """Whether a learner's ``costs`` say the same."""
        try:
            table = cost_table(costs, classes, None if self.own is None else self.own.table.actions)
        except InputError:
            return False
        return bool(table.to_frame().values.tolist() == self.cells())

    def describe(
        self, shares: Floats, row_shares: Floats | None, dataset: StudyDataset
    ) -> CostsDescription:
        """The shares are those of the classes, and of the rows, among what is tested."""
        mean, minority = self.matrix, dataset.minority
        if self.own is not None:
            mean, minority = self.own.without_actions().mean(dataset.labels), None
        constants = constant_answer_costs(shares, mean)
        if self.own is not None and row_shares is not None:  # amounts may drift over time
            constants = self.own.of_constants(dataset.labels, row_shares)
        return CostsDescription(
            matrix=self.matrix.tolist(),
            ratio=self.ratio,
            is_plain=self.own is None,
            positive=self.positive,
            saturation_cost=float(constants.min()),
            break_even_rate=float(break_even_rates(self.matrix).min()),
            bayes_cost=None if minority is None else bayes_limit(self.matrix, minority).cost,
        )


def proportional_setting(shares: Floats, ratio: float, base_cost: float) -> CostSetting:
    """Zhu's proportional cost. Of two equally common classes, the later one counts as rarer."""
    rarity = np.argsort(np.argsort(-shares, kind="stable"))
    matrix = np.where(rarity[:, None] > rarity, base_cost * ratio, base_cost)
    np.fill_diagonal(matrix, 0)
    matrix = cost_matrix(matrix, np.arange(len(shares)))
    return CostSetting(f"r={ratio:.15g}", ratio, matrix, positive_class(matrix, shares))


def named_settings(
    dataset: StudyDataset, shares: Floats, costs: Any, actions: Actions
) -> list[CostSetting]:
    settings = []
    for name, given in _by_name(costs).items():
        if not isinstance(name, str) or not name:
            raise InputError(f"The name of a cost matrix must be text, not {name!r}.")
        with about(f"Costs {name!r} on data set {dataset.name!r}"):
            table = cost_table(given, dataset.classes, actions)
            own = None if table.is_plain else table.on(dataset.data.X)
        matrix = table.numbers if own is None else own.mean_matrix(dataset.labels)
        if own is not None and not table.actions and own.matches(matrix).all():
            own = None  # formulas that are the same on every row
        settings.append(CostSetting(name, None, matrix, positive_class(matrix, shares), own))
    return settings


def _by_name(costs: Any) -> Mapping[Any, Any]:
    """One matrix may come without a name, in any form that a learner takes."""
    if isinstance(costs, Mapping) and not costs:
        raise InputError("costs is empty.")
    is_named = isinstance(costs, Mapping) and not all(
        pd.api.types.is_number(value) or isinstance(value, str) for value in costs.values()
    )
    return costs if is_named else {"given": costs}
