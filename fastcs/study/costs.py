"""A study's cost ratios or named costs, as one matrix for each data set."""

from collections.abc import Mapping
from dataclasses import asdict
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, cost_table
from fastcs.core.decisions import best_constant
from fastcs.core.errors import InputError, about, listing
from fastcs.core.labels import Labels
from fastcs.core.metrics import positive_class
from fastcs.core.saturation import break_even_rates
from fastcs.data.labelled import EncodedRows
from fastcs.data.simulation import bayes_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.study.datasets import StudyDataset
from fastcs.study.description import CostsDescription
from fastcs.study.random_costs import RandomCosts
from fastcs.study.splits import costs_generator


class CostSetting(NamedTuple):
    """One of a study's costs on one data set, with the values of its formulas on all rows."""

    name: str
    ratio: float | None
    table: CostTable
    matrix: Floats  # under formulas, their mean
    positive: int
    random: RandomCosts | None = None  # the table is then the mean of what is drawn
    draws: tuple[CostTable, ...] = ()  # for each repeat

    def of_repeat(self, repeat: int) -> "CostSetting":
        return self._replace(table=self.draws[repeat]) if self.draws else self

    def definition(self, labels: list[Any]) -> dict[str, Any]:
        return asdict(self.random) if self.random else {"labels": labels, "matrix": self.cells()}

    def of_rows(self, sample: EncodedRows) -> CostTable:
        """Noise in a row's features leaves its costs. A user's cleaning gives them anew."""
        if sample.rows is None:
            return self.table.on(sample.X, sample.table.rows)
        return self.table.take(sample.rows)

    def cells(self) -> list[list[Any]]:
        """True class × decision, as a study file has them."""
        return self.table.to_frame().to_numpy().tolist()

    def equals(self, costs: Any) -> bool:
        """Whether a learner's ``costs`` say the same."""
        try:
            table = cost_table(costs, self.table.classes, self.table.actions)
        except InputError:
            return False
        return bool(table.to_frame().to_numpy().tolist() == self.cells())

    def describe(
        self, shares: Floats, row_shares: Floats | None, dataset: StudyDataset
    ) -> CostsDescription:
        """The shares are those of the classes, and of the rows, among what is tested."""
        table, minority = self.table, dataset.minority if self.table.is_plain else None
        codes = np.arange(len(shares), dtype=np.int32)
        if self.random:
            minority = None
            saturation_cost = fmean(best_constant(draw, codes, shares)[1] for draw in self.draws)
        elif table.formula_cells:  # amounts may drift over time
            _, saturation_cost = best_constant(table, dataset.labels, row_shares)
        else:
            _, saturation_cost = best_constant(table, codes, shares)
        return CostsDescription(
            matrix=self.matrix.tolist(),
            ratio=self.ratio,
            is_plain=table.is_plain and not self.random,
            drawn=[draw.numbers.tolist() for draw in self.draws] or None,
            positive=self.positive,
            saturation_cost=saturation_cost,
            break_even_rate=float(break_even_rates(self.matrix).min()),
            bayes_cost=None if minority is None else bayes_limit(self.matrix, minority).cost,
        )


def proportional_setting(
    classes: Labels, shares: Floats, ratio: float, base_cost: float
) -> CostSetting:
    """Zhu's proportional cost. Of two equally common classes, the later one counts as rarer."""
    rarity = np.argsort(np.argsort(-shares, kind="stable"))
    matrix = np.where(rarity[:, None] > rarity, base_cost * ratio, base_cost)
    np.fill_diagonal(matrix, 0)
    table = cost_table(matrix, classes)
    return CostSetting(
        f"r={ratio:.15g}", ratio, table, table.matrix, positive_class(matrix, shares)
    )


def named_settings(
    dataset: StudyDataset, shares: Floats, costs: Any, actions: Actions, seed: int, repeats: int
) -> list[CostSetting]:
    settings = []
    for name, given in _by_name(costs).items():
        if not isinstance(name, str) or not name:
            raise InputError(f"The name of a cost matrix must be text, not {name!r}.")
        if isinstance(given, RandomCosts):
            if actions:
                raise InputError(f"The random costs {name!r} have no price for {listing(actions)}.")
            generators = [None, *(costs_generator(dataset, seed, n) for n in range(repeats))]
            mean, *draws = (CostTable(dataset.classes, given.matrix(shares, g)) for g in generators)
            positive = positive_class(mean.matrix, shares)
            settings.append(CostSetting(name, None, mean, mean.matrix, positive, given, (*draws,)))
            continue
        with about(f"Costs {name!r} on data set {dataset.name!r}"):
            table = cost_table(given, dataset.classes, actions).on(dataset.data.X)
        learned = table.as_learned(dataset.labels, None)
        if not (table.actions or learned.varies):  # any formulas are the same on every row
            table = CostTable(dataset.classes, learned.matrix)
        matrix = learned.matrix
        settings.append(CostSetting(name, None, table, matrix, positive_class(matrix, shares)))
    return settings


def _by_name(costs: Any) -> Mapping[Any, Any]:
    """One matrix may come without a name, in any form that a learner takes."""
    if isinstance(costs, Mapping) and not costs:
        raise InputError("costs is empty.")
    is_named = isinstance(costs, Mapping) and not all(
        pd.api.types.is_number(value) or isinstance(value, str) for value in costs.values()
    )
    return costs if is_named else {"random" if isinstance(costs, RandomCosts) else "given": costs}
