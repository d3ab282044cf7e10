"""A comparison's costs on the true labels, where a sample of its rows has been checked."""

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.bootstrap import interval, resample, unseen_errors
from fastcs.analysis.evaluation.held_out import HeldOut, decided_rows, first_repeat
from fastcs.analysis.problem import Problem
from fastcs.cleaning.checks import Checks
from fastcs.core.decisions import constant_choices


def shared_checks(problem: Problem, held_out: list[HeldOut]) -> Checks | None:
    """Guessed by the learners' mean probabilities, so that the guess favours none of them."""
    if problem.chances is None:
        return None
    mean = np.mean([own.probabilities[first_repeat(own)] for own in held_out], axis=0)
    return problem.checks(held_out[0].rows[first_repeat(held_out[0])], mean)


def true_costs(
    problem: Problem, held_out: dict[str, HeldOut], checks: Checks
) -> tuple[pd.DataFrame, int, float]:
    """Each learner's ``cost``, ``low``, ``high`` and ``trails``, and the best constant's code and
    cost."""
    first, random = next(iter(held_out.values())), np.random.default_rng(0)
    rows, numbers = decided_rows(problem, first, checks), first.rows[first_repeat(first)]
    amounts = []
    for own in held_out.values():  # a row's mean over the repeats
        places = numbers.searchsorted(own.rows)
        amounts.append(
            np.bincount(places, rows.outcomes[places, own.decided]) / np.bincount(places)
        )
    totals, draws, _ = resample(amounts, rows.weights, rows.groups, random)
    decisions = [own.decided[first_repeat(own)] for own in held_out.values()]
    costs = totals[1:] / totals[0]
    draws = (draws[:, 1:] + unseen_errors(rows, decisions, random)) / draws[:, :1]
    low, high = interval(draws)
    # Bonferroni's correction, since the winner is set against each of the others.
    leads = np.quantile(draws - draws[:, [costs.argmin()]], 0.025 / max(len(costs) - 1, 1), axis=0)
    columns = {
        "cost": costs,
        "low": low.clip(min=rows.costs.least()),
        "high": high,
        "trails": leads > 0,
    }
    constants = np.average(rows.outcomes, axis=0, weights=rows.weights)
    code = min(constant_choices(rows.costs, rows.limits, len(numbers)), key=constants.__getitem__)
    return pd.DataFrame(columns, list(held_out)), code, float(constants[code])
