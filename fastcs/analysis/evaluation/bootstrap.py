"""Cost and savings with percentile bootstrap intervals, in time that is linear in the rows."""

from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.analysis.evaluation.tables import costliest_classes
from fastcs.core.decisions import ROUNDING, constant_choices
from fastcs.core.metrics import savings_of
from fastcs.kernels.common.arrays import Floats

MODEL, COST_BLIND, CONSTANT = "model", "cost-blind", "constant"
N_RESAMPLES = 2_000
_MOST_BLOCKS = 2_000
_TAIL = 0.025


def summarise(rows: DecidedRows, random: np.random.Generator) -> tuple[pd.DataFrame, int]:
    """The table of `Evaluation.summary`, and the code of the best constant decision."""
    choices = constant_choices(rows.costs, rows.limits, len(rows.true))
    counted = np.flatnonzero(rows.weights)
    units = pd.factorize(counted if rows.groups is None else rows.groups[counted])[0]
    blocks = np.zeros(len(rows.true), np.intp)
    blocks[counted] = (random.permutation(units.max() + 1) % _MOST_BLOCKS)[units]
    sums = _block_sums(rows, choices, blocks)
    totals, resampled = sums.sum(axis=0), _resampled_totals(sums, random)
    costs = _mean_costs(totals[None])[0]
    has_savings = not np.isnan(savings_of(costs[0], costs[-1]))
    # A resample cannot hold an error that the rows happen to lack. So, as in an exact Poisson
    # interval, each bound allows for one more row, or group, of the costliest class, missed or
    # caught.
    weights = random.exponential(totals[0] / (units.max() + 1), size=(N_RESAMPLES, 1))
    draws = [_mean_costs(resampled + weights * row) for row in _further_rows(rows, choices)]
    columns: dict[str, Floats | float] = {}
    for name, measure in (("cost", np.asarray), ("savings", _savings), ("saved", _saved)):
        bounds = np.array([_interval(measure(draw)) for draw in draws])
        if len(sums) == 1 or (name == "savings" and not has_savings):
            bounds[:] = np.nan
        low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
        columns |= {name: measure(costs[None])[0], f"{name}_low": low, f"{name}_high": high}
    index = pd.Index([MODEL, COST_BLIND, CONSTANT], name="decisions")
    columns["total_cost"] = costs * totals[0]
    return pd.DataFrame(columns, index), choices[totals[3:].argmin()]


def _saved(costs: Floats) -> Floats:
    saved = costs[:, -1:] - costs
    return np.where(np.abs(saved) > ROUNDING * np.abs(costs), saved, 0.0)


def _savings(costs: Floats) -> Floats:
    return _saved(costs) / np.where(costs[:, -1:] > 0, costs[:, -1:], np.nan)


def _block_sums(rows: DecidedRows, choices: list[int], blocks: NDArray[np.intp]) -> Floats:
    """Blocks × (weight; the cost of the model, of the cost-blind, of each constant decision).

    Many rows, or groups, are dealt at random into blocks. Those are independent and alike, as the
    rows are, so resampling their sums gives the same spread.
    """
    constants = (rows.costs.incurred(rows.true, np.full_like(rows.true, code)) for code in choices)
    amounts = chain([np.ones(len(blocks)), rows.incurred(), rows.cost_blind()], constants)
    return np.column_stack([np.bincount(blocks, amount * rows.weights) for amount in amounts])


def _further_rows(rows: DecidedRows, choices: list[int]) -> list[Floats]:
    """As rows of the block sums: a typical row of the costliest class, decided worst and best."""
    typical = rows.costs.mean(rows.true)[costliest_classes(rows)[0]]
    return [np.r_[1, cost, cost, typical[choices]] for cost in (typical.max(), typical.min())]


def _resampled_totals(sums: Floats, random: np.random.Generator) -> Floats:
    n = len(sums)
    counts = np.empty((N_RESAMPLES, n))
    for times_drawn in counts:
        times_drawn[:] = np.bincount(random.integers(n, size=n), minlength=n)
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
