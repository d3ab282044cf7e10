"""The statistics of a comparison: each learner's cost, how sure it is, and what it saves."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.analysis.comparison import Comparison
from fastcs.analysis.evaluation.held_out import HeldOut, decided_rows
from fastcs.analysis.evaluation.measures import Measures, Wording
from fastcs.analysis.statistics import compare
from fastcs.analysis.true_ranking import shared_checks, true_costs
from fastcs.cleaning.checks import Checks
from fastcs.core.errors import InputError
from fastcs.core.noise import noise_matrix
from fastcs.registry import learner_class
from fastcs.study.description import Description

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
    checks: Checks | None = None  # with them the costs are on the true labels, ``label_cost`` apart

    @property
    def winner(self) -> str:
        return self.learners.index[0]


class Verdict(NamedTuple):
    """All that a comparison's page shows."""

    comparison: Comparison
    ranking: Ranking
    measures: Measures  # of the winner


def rank_learners(comparison: Comparison) -> Ranking:
    problem, results, noise, test_costs, held_out = comparison
    summary = results.summary().set_index("learner")
    ranked = summary[summary["n_failed"] == 0].copy()
    if ranked.empty:
        raise InputError(f"No learner takes this table. {summary['error'].iloc[0]}")
    folds = results.folds[results.folds["learner"].isin(ranked.index)].copy()
    if np.ptp(problem.weights):  # a study scores without weights
        for kind in ranked.index:
            own, is_own = held_out[kind], folds["learner"] == kind
            costs = problem.row_costs.take(own.rows).incurred(problem.labels[own.rows], own.decided)
            sums, sizes = (np.bincount(own.splits, own.weights * each) for each in (costs, 1))
            ranked.loc[kind, "cost"], folds.loc[is_own, "cost"] = (
                sums.sum() / sizes.sum(),
                sums / sizes,
            )
    ranked = ranked.sort_values("cost", kind="stable")
    tested = held_out[ranked.index[0]]  # the same rows for every learner
    weights = np.bincount(tested.rows, tested.weights, len(problem.y)).astype(float)
    answer, cost = problem.best_constant(weights)
    constant = {"cost": cost}
    # A difference from a constant has the interval of the cost itself.
    level = folds[folds["learner"] == ranked.index[0]].assign(learner=_CONSTANT, cost=cost)
    bounds = _differences(pd.concat([folds, level]), results.description, _CONSTANT)
    margins = (bounds["high"] - bounds["low"]) / 2
    least = problem.row_costs.least()  # a t interval may reach below what any row can cost
    ranked = ranked.assign(
        low=(ranked["cost"] - margins).clip(lower=least),
        high=ranked["cost"] + margins,
        saving=(cost - ranked["cost"]) / abs(cost) if cost else np.nan,
        trails=False,
    )
    if len(ranked) > 1:
        winners = _differences(folds, results.description, ranked.index[0])["winner"]
        ranked["trails"] = ranked.index.isin(winners.dropna().index)
    if checks := shared_checks(problem, [held_out[kind] for kind in ranked.index]):
        true, code, cost = true_costs(problem, {k: held_out[k] for k in ranked.index}, checks)
        answer, saving = problem.costs.columns.tolist()[code], 1 - true["cost"] / (cost or np.nan)
        ranked = true.assign(saving=saving * np.sign(cost), label_cost=ranked["cost"])
        ranked = ranked.sort_values("cost", kind="stable")
        on_labels = problem.row_costs.constant_costs(problem.labels, weights)[code]
        constant = {"cost": cost, "label_cost": on_labels}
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
    if (
        is_noisy
        and not checks
        and (corrected := _corrected_costs(comparison, ranked.index, answer))
    ):
        ranked["corrected_cost"], constant["corrected_cost"] = corrected
    return Ranking(ranked, answer, constant, bool(is_noisy), checks)


def judge_winner(comparison: Comparison, ranking: Ranking, wording: Wording) -> Verdict:
    rows = decided_rows(comparison.problem, comparison.held_out[ranking.winner], ranking.checks)
    undoes_noise = "noise_rates" in learner_class(ranking.winner)().get_params()
    measures = Measures.of(
        rows, "Held-out decisions", ranking.is_noisy and undoes_noise, 0, wording
    )
    return Verdict(comparison, ranking, measures)


def _differences(folds: pd.DataFrame, description: Description, baseline: str) -> pd.DataFrame:
    return compare(folds, description, baseline=baseline).set_index("learner")


def _corrected_costs(
    comparison: Comparison, kinds: pd.Index, answer: Any
) -> tuple[pd.Series, float] | None:
    """The learners' costs on the true labels, and the answer's, if the estimated noise is right.

    For two classes only: with more, the inverse of estimated rates is too unsure.
    """
    problem, classes = comparison.problem, comparison.problem.costs.index
    if len(classes) != 2 or comparison.noise is None:
        return None
    try:
        rates = noise_matrix(comparison.noise.rates, classes.to_numpy(), invertible=True)
    except InputError:
        return None
    row_costs, labels, unmixing = (
        problem.row_costs,
        problem.labels,
        np.linalg.inv(rates).astype(float),
    )

    def cost(tested: HeldOut) -> float:
        costs = row_costs.take(tested.rows).unmixed(unmixing, labels[tested.rows], tested.decided)
        return float(np.average(costs, weights=tested.weights))

    first = comparison.held_out[kinds[0]]
    constant = first._replace(
        decided=np.full_like(first.decided, problem.costs.columns.get_loc(answer))
    )
    return pd.Series({kind: cost(comparison.held_out[kind]) for kind in kinds}), cost(constant)
