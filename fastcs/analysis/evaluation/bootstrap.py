"""Cost and savings with percentile bootstrap intervals, in time that is linear in the rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.rows import DecidedRows, cost_blind
from fastcs.core.metrics import savings_of
from fastcs.kernels.common.arrays import Floats, Ints

MODEL, COST_BLIND, CONSTANT = "model", "cost-blind", "constant"
N_RESAMPLES = 2_000
_MOST_BLOCKS = 2_000
_TAIL = 0.025


def summarise(rows: DecidedRows, random: np.random.Generator) -> tuple[pd.DataFrame, int]:
    """The table of `Evaluation.summary`, and the code of the best constant class."""
    sums = _block_sums(rows, random)
    totals = sums.sum(axis=0)
    costs = _mean_costs(totals[None])[0]
    resampled = _mean_costs(_resampled_totals(sums, random))
    constant = resampled[:, -1:]
    saved = constant - resampled
    savings = np.divide(saved, constant, out=np.full_like(saved, np.nan), where=constant > 0)
    if np.isnan(savings_of(costs[0], costs[-1])):
        savings[:] = np.nan
    measures = {
        "cost": (costs, resampled),
        "savings": (1 - costs / (costs[-1] if costs[-1] > 0 else np.nan), savings),
        "saved": (costs[-1] - costs, saved),
    }
    columns: dict[str, Floats | float] = {}
    for name, (values, draws) in measures.items():
        low, high = _interval(draws) if len(sums) > 1 else (np.nan, np.nan)
        columns |= {name: values, f"{name}_low": low, f"{name}_high": high}
    index = pd.Index([MODEL, COST_BLIND, CONSTANT], name="decisions")
    columns["total_cost"] = costs * totals[0]
    return pd.DataFrame(columns, index), int(totals[3:].argmin())


def _block_sums(rows: DecidedRows, random: np.random.Generator) -> Floats:
    """Blocks × (weight; the cost of the model, of the cost-blind, of each constant class).

    Many rows, or groups, are dealt at random into blocks. Those are independent and alike, as the
    rows are, so resampling their sums gives the same spread.
    """
    counted = np.flatnonzero(rows.weights)
    units = pd.factorize(counted if rows.groups is None else rows.groups[counted])[0]
    blocks = np.zeros(len(rows.true), np.intp)
    blocks[counted] = (random.permutation(units.max() + 1) % _MOST_BLOCKS)[units]
    constants = (np.full_like(rows.true, code) for code in range(rows.probabilities.shape[1]))

    def sums(choices: Iterable[Ints]) -> list[Floats]:
        costs = (rows.costs.incurred(rows.true, decided) for decided in choices)
        return [np.bincount(blocks, own * rows.weights).astype(float) for own in costs]

    weights = np.bincount(blocks, rows.weights)
    return np.column_stack([weights, *sums([rows.decided, cost_blind(rows)]), *sums(constants)])


def _resampled_totals(sums: Floats, random: np.random.Generator) -> Floats:
    n = len(sums)
    counts = np.empty((N_RESAMPLES, n))
    for own in counts:
        own[:] = np.bincount(random.integers(n, size=n), minlength=n)
    return counts @ sums


def _mean_costs(totals: Floats) -> Floats:
    """Each resample has its own best constant."""
    return np.column_stack([totals[:, 1:3], totals[:, 3:].min(axis=1)]) / totals[:, :1]


def _interval(draws: Floats) -> Floats:
    """None where more than a tail's worth of the resamples have no value."""
    has_value = ~np.isnan(draws).any(axis=1)
    if has_value.mean() < 1 - _TAIL:
        return np.full((2, draws.shape[1]), np.nan)
    return np.quantile(draws[has_value], [_TAIL, 1 - _TAIL], axis=0)
