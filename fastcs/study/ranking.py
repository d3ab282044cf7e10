"""The statistics of a comparison: each learner's cost, how sure it is, and what it saves."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.core.noise import noise_matrix
from fastcs.core.saturation import constant_answer_costs
from fastcs.kernels.common.arrays import Floats
from fastcs.study.comparison import Comparison
from fastcs.study.design.description import Description
from fastcs.study.results.statistics import compare

_CONSTANT = "constant"
_NOTABLE_NOISE = 0.02  # of some class's labels


class Ranking(NamedTuple):
    """The learners that finished every fit, cheapest first, and the best constant answer.

    ``low`` and ``high`` bound a learner's ``cost``, ``saving`` is its share of the constant's, and
    ``trails`` says that the first learner is surely cheaper. ``test_cost`` and ``corrected_cost``
    are there, for the learners and the constant, where they are known.
    """

    learners: pd.DataFrame
    answer: Any
    constant: dict[str, float]
    is_noisy: bool


def rank_learners(comparison: Comparison) -> Ranking:
    problem, results, noise, test_costs = comparison
    summary = results.summary().set_index("learner")
    ranked = summary[summary["n_failed"] == 0].sort_values("cost", kind="stable")
    if ranked.empty:
        raise InputError(f"No learner takes this table. {summary['error'].iloc[0]}")
    (dataset,) = results.description.datasets.values()
    shares = np.array(dataset.test_shares or dataset.shares)  # of the rows that were tested
    own = problem.row_costs
    answers = constant_answer_costs(shares, own.without_actions().mean(problem.labels))
    answer, cost = problem.costs.index.tolist()[answers.argmin()], float(answers.min())
    constant = {"cost": cost}
    folds = results.folds[results.folds["learner"].isin(ranked.index)]
    # A difference from a constant has the interval of the cost itself.
    level = folds[folds["learner"] == ranked.index[0]].assign(learner=_CONSTANT, cost=cost)
    bounds = _differences(pd.concat([folds, level]), results.description, _CONSTANT)
    least = own.least()  # a t interval may reach below what any row can cost
    ranked = ranked.assign(
        low=(bounds["low"] + cost).clip(lower=least),
        high=bounds["high"] + cost,
        saving=(cost - ranked["cost"]) / abs(cost) if cost else np.nan,
        trails=False,
    )
    if len(ranked) > 1:
        winners = _differences(folds, results.description, ranked.index[0])["winner"]
        ranked["trails"] = ranked.index.isin(winners.dropna().index)
    if test_costs:
        ranked["test_cost"], constant["test_cost"] = (
            pd.Series(test_costs),
            problem.test_cost(answer=answer),
        )
    is_noisy = (
        noise is not None
        and not noise.includes_no_noise
        and noise.rates.diagonal().min() <= 1 - _NOTABLE_NOISE
    )
    if is_noisy and (corrected := _corrected_costs(comparison, ranked, shares, answer)):
        ranked["corrected_cost"], constant["corrected_cost"] = corrected
    return Ranking(ranked, answer, constant, bool(is_noisy))


def _differences(folds: pd.DataFrame, description: Description, baseline: str) -> pd.DataFrame:
    return compare(folds, description, baseline=baseline).set_index("learner")


def _corrected_costs(
    comparison: Comparison, ranked: pd.DataFrame, shares: Floats, answer: Any
) -> tuple[pd.Series, float] | None:
    """The learners' costs on the true labels, and the answer's, if the estimated noise is right.

    For two classes only: their two error rates, which a study keeps, give the whole confusion.
    """
    matrix = comparison.problem.costs
    if (
        not comparison.problem.row_costs.table.is_plain
        or len(matrix) != 2
        or comparison.noise is None
    ):
        return None
    try:
        rates = noise_matrix(comparison.noise.rates, matrix.index.to_numpy(), invertible=True)
    except InputError:
        return None
    (dataset,) = comparison.results.description.datasets.values()
    positive = dataset.costs["given"].positive
    # By observed class and decision, what all rows of that class add to the cost per row.
    stakes = shares[:, None] * np.linalg.solve(rates, matrix.to_numpy())
    costs = np.trace(stakes)
    for true, rate in ((positive, "miss_rate"), (1 - positive, "false_alarm_rate")):
        costs = costs + ranked[rate] * (stakes[true, 1 - true] - stakes[true, true])
    return costs, stakes[:, matrix.index.get_loc(answer)].sum()
