"""All that is measured on a model's decided rows. It is small: the rows are not kept."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation import tables
from fastcs.analysis.evaluation.bootstrap import CONSTANT, summarise
from fastcs.analysis.evaluation.probabilities import class_shares, discrimination
from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.analysis.evaluation.segments import Segments, segment_table
from fastcs.core.cost_table import CostTable
from fastcs.core.errors import InputError, listing, plain
from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Floats, Ints

_MOST_CURVES = 6


class Wording(NamedTuple):
    """The user's own words."""

    names: Mapping[Hashable, str]  # of decisions
    unit: str  # of money


def checked_wording(names: Any, unit: Any, decisions: Labels) -> Wording:
    if not isinstance(names := {} if names is None else names, Mapping):
        raise InputError(f"names must be a dict such as {{1: 'decline'}}, not {names!r:.60}.")
    known = pd.Index(decisions).tolist()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"names has {listing(unknown)}, but the decisions are {listing(known)}.")
    shown = [str(names.get(decision, decision)) for decision in known]
    if names and (twice := {name for name in shown if shown.count(name) > 1}):
        raise InputError(f"Two decisions would both be called {listing(twice)}.")
    if not isinstance(unit, str | None):
        raise InputError(f"unit must be text, such as '€', not {unit!r:.60}.")
    return Wording({decision: str(name) for decision, name in names.items()}, unit or "")


class Measures(NamedTuple):
    model: str  # what made the decisions
    allows_for_noise: bool
    n_rows: int
    n_checked: int  # by which the figures are estimates for the true labels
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
    gain: pd.Series
    n_baseline: dict[Hashable, int] | None  # like ``n_decided``
    discrimination: pd.Series
    shares: pd.DataFrame
    segments: pd.DataFrame | None
    wording: Wording
    drift: pd.DataFrame | None = None

    @classmethod
    def of(
        cls,
        rows: DecidedRows,
        model: str,
        allows_for_noise: bool,
        seed: int,
        wording: Wording,
        by: Segments | None = None,
    ) -> Self:
        table, has_weights = (
            replace(rows.costs, values=np.empty((0, 0))),
            bool((rows.weights != 1).any()),
        )
        names = pd.Index(table.decisions).tolist()
        random = np.random.default_rng(seed)
        summary, gain, constant = summarise(rows, random)
        costliest = tables.costliest_classes(rows)
        limited = [*rows.limits] or range(len(table.classes), len(names)) or costliest[:1]
        curves = [
            tables.capacity_curve(rows, code, summary["cost"][CONSTANT])
            for code in limited[:_MOST_CURVES]
        ]
        confusion = tables.confusion(rows, in_money=False)
        is_whole = not has_weights and rows.chances is None and rows.checks is None

        def counts(decided: Ints) -> dict[Hashable, int]:
            return dict(zip(names, np.bincount(decided, None, len(names)).tolist(), strict=True))

        return cls(
            model=model,
            allows_for_noise=allows_for_noise and rows.checks is None,
            n_rows=len(rows.true),
            n_checked=0 if rows.checks is None else rows.checks.n_checked,
            has_weights=has_weights,
            has_groups=rows.groups is not None,
            costs=table,
            formula_ranges=rows.costs.ranges(),
            limits={names[code]: most for code, most in rows.limits.items()},
            n_decided=counts(rows.decided),
            constant=plain(names[constant]),
            summary=summary,
            confusion=confusion.astype(int if is_whole else float),
            confusion_costs=tables.confusion(rows, in_money=True),
            calibration=tables.calibration(rows, costliest),
            capacity=pd.concat(curves, ignore_index=True),
            gain=gain,
            n_baseline=None if rows.baseline is None else counts(rows.baseline),
            discrimination=discrimination(rows),
            shares=class_shares(rows, costliest),
            segments=by and segment_table(rows, by, constant, costliest[0], random),
            wording=wording,
        )

    def flat_tables(self) -> dict[str, pd.DataFrame]:
        """Each with its index among the columns. The confusion has a row for each cell."""
        cells = {"rows": self.confusion.stack(), "cost": self.confusion_costs.stack()}
        indexed = {"summary": self.summary, "confusion": pd.DataFrame(cells)}
        indexed |= {"segments": self.segments, "drift": self.drift}
        return {"calibration": self.calibration, "capacity": self.capacity} | {
            name: table.reset_index(allow_duplicates=True)
            for name, table in indexed.items()
            if table is not None
        }

    def name(self, decision: Hashable) -> Hashable:
        return self.wording.names.get(decision, decision)

    @property
    def has_savings(self) -> bool:
        """Not where the best constant costs nothing or earns money."""
        return bool(self.summary["cost"][CONSTANT] > 0)

    @property
    def curves(self) -> dict[Hashable, pd.DataFrame]:
        return {plain(name): curve for name, curve in self.capacity.groupby("decision", sort=False)}
