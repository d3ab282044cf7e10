"""All that is measured on a model's decided rows. It is small: the rows are not kept."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation import tables
from fastcs.analysis.evaluation.bootstrap import CONSTANT, summarise
from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.core.cost_table import CostTable
from fastcs.core.errors import plain
from fastcs.kernels.common.arrays import Floats

_MOST_CURVES = 6


class Measures(NamedTuple):
    model: str  # what made the decisions
    allows_for_noise: bool
    n_rows: int
    has_weights: bool
    has_groups: bool
    costs: CostTable
    formula_ranges: Floats  # formulas × (smallest, mean, largest)
    limits: dict[Hashable, int]
    n_decided: dict[Hashable, int]  # by decision, without the weights
    constant: Hashable  # the best constant decision
    summary: pd.DataFrame
    confusion: pd.DataFrame
    confusion_costs: pd.DataFrame
    calibration: pd.DataFrame
    capacity: pd.DataFrame

    @classmethod
    def of(cls, rows: DecidedRows, model: str, allows_for_noise: bool, seed: int) -> Self:
        table, has_weights = (
            replace(rows.costs, values=np.empty((0, 0))),
            bool((rows.weights != 1).any()),
        )
        names = pd.Index(table.decisions).tolist()
        summary, constant = summarise(rows, np.random.default_rng(seed))
        costliest = tables.costliest_classes(rows)
        limited = [*rows.limits] or range(len(table.classes), len(names)) or costliest[:1]
        curves = [
            tables.capacity_curve(rows, code, summary["cost"][CONSTANT])
            for code in limited[:_MOST_CURVES]
        ]
        confusion = tables.confusion(rows, in_money=False)
        is_whole = not has_weights and rows.chances() is None
        return cls(
            model=model,
            allows_for_noise=allows_for_noise,
            n_rows=len(rows.true),
            has_weights=has_weights,
            has_groups=rows.groups is not None,
            costs=table,
            formula_ranges=rows.costs.ranges(),
            limits={names[code]: most for code, most in rows.limits.items()},
            n_decided=dict(zip(names, np.bincount(rows.decided, None, len(names)), strict=True)),
            constant=plain(names[constant]),
            summary=summary,
            confusion=confusion.astype(int if is_whole else float),
            confusion_costs=tables.confusion(rows, in_money=True),
            calibration=tables.calibration(rows, costliest),
            capacity=pd.concat(curves, ignore_index=True),
        )

    def flat_table(self, name: str) -> pd.DataFrame:
        """A table with its index among the columns. The confusion has a row for each cell."""
        if name == "confusion":
            cells = {"rows": self.confusion.stack(), "cost": self.confusion_costs.stack()}
            return pd.DataFrame(cells).reset_index()
        return self.summary.reset_index() if name == "summary" else getattr(self, name)

    @property
    def has_savings(self) -> bool:
        """Not where the best constant costs nothing or earns money."""
        return bool(self.summary["cost"][CONSTANT] > 0)

    @property
    def curves(self) -> dict[Hashable, pd.DataFrame]:
        return {plain(name): curve for name, curve in self.capacity.groupby("decision", sort=False)}
