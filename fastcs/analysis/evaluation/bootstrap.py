"""Cost and savings with percentile bootstrap intervals, in time that is linear in the rows."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.analysis.evaluation.tables import costliest_classes
from fastcs.core.decisions import ROUNDING, constant_choices
from fastcs.core.metrics import savings_of
from fastcs.kernels.common.arrays import Floats, Ints

MODEL, BASELINE, COST_BLIND, CONSTANT = "model", "baseline", "cost-blind", "constant"
N_RESAMPLES = 2_000
_MOST_BLOCKS = 2_000
_TAIL = 0.025
_UNSEEN = 0.2  # of the variance that the guesses imply


class Resamples(NamedTuple):
    """Weighted totals of some amounts. The first column is the total weight."""

    totals: Floats
    draws: Floats  # resamples × totals; NaN where a single row or group allows none
    n_units: int


class Summary(NamedTuple):
    table: pd.DataFrame  # that of `Evaluation.summary`
    gain: pd.Series
    constant: int  # the code of the best constant decision


def resample(
    amounts: Iterable[Floats], weights: Floats, groups: Ints | None, random: np.random.Generator
) -> Resamples:
    """Many rows, or groups, are dealt at random into blocks. Those are independent and alike, as
    the rows are, so resampling their sums gives the same spread.
    """
    counted = np.flatnonzero(weights)
    units = pd.factorize(counted if groups is None else groups[counted])[0]
    blocks = np.zeros(len(weights), np.intp)
    blocks[counted] = (random.permutation(units.max() + 1) % _MOST_BLOCKS)[units]
    weighted = chain([weights], (amount * weights for amount in amounts))
    sums = np.column_stack([np.bincount(blocks, cells) for cells in weighted])
    counts = np.empty((N_RESAMPLES, len(sums)))
    for times_drawn in counts:
        times_drawn[:] = np.bincount(random.integers(len(sums), size=len(sums)), None, len(sums))
    draws = counts @ sums if len(sums) > 1 else np.full((N_RESAMPLES, sums.shape[1]), np.nan)
    return Resamples(sums.sum(axis=0), draws, units.max() + 1)


def summarise(rows: DecidedRows, random: np.random.Generator) -> Summary:
    choices = constant_choices(rows.costs, rows.limits, len(rows.true))
    rivals = {MODEL: rows.incurred, COST_BLIND: rows.cost_blind()}
    if rows.baseline is not None:
        rivals = {MODEL: rows.incurred, BASELINE: rows.costs_of(rows.baseline)} | rivals
    amounts = [*rivals.values(), *(rows.outcomes[:, code] for code in choices)]
    totals, resampled, n_units = resample(amounts, rows.weights, rows.groups, random)

    def mean_costs(totals: Floats) -> Floats:
        """Each resample has its own best constant."""
        own, constants = np.split(totals[:, 1:], [len(rivals)], axis=1)
        return np.column_stack([own, constants.min(axis=1)]) / totals[:, :1]

    costs = mean_costs(totals[None])[0]
    has_savings = not np.isnan(savings_of(costs[0], costs[-1]))
    # A resample cannot hold an error that the rows happen to lack. So, as in an exact Poisson
    # interval, each bound allows for one more row, or group, of the costliest class, missed or
    # caught.
    weights = random.exponential(totals[0] / n_units, size=(N_RESAMPLES, 1))
    typical = rows.costs.mean(rows.true)[costliest_classes(rows)[0]]
    further = [np.r_[1, [f(typical)] * len(rivals), typical[choices]] for f in (np.max, np.min)]
    if rows.checks is not None:
        decisions: list[Any] = [rows.decided, *[rows.baseline] * (rows.baseline is not None)]
        decisions += [rows.probabilities.argmax(axis=1), *choices]
        resampled[:, 1:] += unseen_errors(rows, decisions, random)
    draws = [mean_costs(resampled + weights * row) for row in further]
    columns: dict[str, Floats | float] = {}
    for name, measure in (("cost", np.asarray), ("savings", _savings), ("saved", _saved)):
        bounds = np.array([interval(measure(draw)) for draw in draws])
        if name == "savings" and not has_savings:
            bounds[:] = np.nan
        low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
        columns |= {name: measure(costs[None])[0], f"{name}_low": low, f"{name}_high": high}
    columns["total_cost"] = costs * totals[0]
    table = pd.DataFrame(columns, pd.Index([*rivals, CONSTANT], name="decisions"))
    if rows.baseline is None:
        gain = table.loc[MODEL, ["saved", "saved_low", "saved_high"]].tolist()
    else:  # on the same resamples, so that what the two have in common cancels
        gains = _saved(mean_costs(np.vstack([totals, resampled]))[:, :2])[:, :1]
        gain = [gains[0, 0], *interval(gains[1:])[:, 0]]
    constant = choices[totals[1 + len(rivals) :].argmin()]
    return Summary(table, pd.Series(gain, ["value", "low", "high"], float, "gain"), constant)


def unseen_errors(rows: DecidedRows, decisions: list[Any], random: np.random.Generator) -> Floats:
    """Resamples × decisions: what the checks might have found, by the guesses, and have not.

    A few checks often meet no dear mistake at all, and their own spread is then far too small.
    """
    assert rows.checks is not None
    at = np.flatnonzero(rows.checks.stands_for)
    guess, costs = rows.checks.guess[at], rows.costs.take(at)
    decided = [np.broadcast_to(codes, len(rows.true))[at] for codes in decisions]
    scales = rows.weights[at] ** 2 * rows.checks.stands_for[at] * (rows.checks.stands_for[at] + 1)
    means = np.array([costs.expected(guess)[np.arange(len(at)), codes] for codes in decided])
    covariance = np.zeros((len(decided),) * 2)
    for code, shares in enumerate(guess.T):
        true = np.full(len(at), code, np.int32)
        errors = np.array([costs.incurred(true, codes) for codes in decided]) - means
        covariance += (errors * shares * scales) @ errors.T
    zeros = np.zeros(len(decided))
    return random.multivariate_normal(
        zeros, _UNSEEN * covariance, N_RESAMPLES, check_valid="ignore"
    )


def interval(draws: Floats) -> Floats:
    """For each column. None where more than a tail's worth of the resamples have no value."""
    has_value = ~np.isnan(draws).any(axis=1)
    if has_value.mean() < 1 - _TAIL:
        return np.full((2, draws.shape[1]), np.nan)
    return np.quantile(draws[has_value], [_TAIL, 1 - _TAIL], axis=0)


def _saved(costs: Floats) -> Floats:
    """Against the last column."""
    saved = costs[:, -1:] - costs
    return np.where(np.abs(saved) <= ROUNDING * np.abs(costs), 0.0, saved)


def _savings(costs: Floats) -> Floats:
    return _saved(costs) / np.where(costs[:, -1:] > 0, costs[:, -1:], np.nan)
