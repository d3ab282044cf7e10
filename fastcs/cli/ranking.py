"""What ``fastcs compare`` prints: the ranking, what it means, and the estimated label noise."""

import textwrap

import numpy as np
import pandas as pd

from fastcs.cli.contest import Contest
from fastcs.cli.job import Job
from fastcs.cli.layout import aligned, matrix_lines
from fastcs.core.errors import InputError
from fastcs.core.noise import noise_matrix
from fastcs.report.text import counted, number, percent
from fastcs.study.results.results import Results

_CONSTANT = "constant"
_NOTABLE_NOISE = 0.02  # of some class's labels
_WIDTH = 88


def standings(results: Results) -> pd.DataFrame:
    """The learners that finished every fit, cheapest first.

    ``low`` and ``high`` bound the cost, and ``trails`` says that the first is surely cheaper.
    """
    summary = results.summary().set_index("learner")
    ranked = summary[summary["n_failed"] == 0].sort_values("cost", kind="stable")
    if ranked.empty:
        raise InputError(f"No learner takes this table. {summary['error'].iloc[0]}")
    folds = results.folds[results.folds["learner"].isin(ranked.index)]
    constant = ranked["saturation_cost"].iloc[0]
    # A difference from a constant has the interval of the cost itself.
    level = folds[folds["learner"] == ranked.index[0]].assign(learner=_CONSTANT, cost=constant)
    bounds = _differences(results, pd.concat([folds, level]), _CONSTANT)[["low", "high"]]
    trailing = []
    if len(ranked) > 1:
        trailing = _differences(results, folds, ranked.index[0])["winner"].dropna().index
    return ranked.join(bounds + constant).assign(trails=ranked.index.isin(trailing))


def _differences(results: Results, folds: pd.DataFrame, baseline: str) -> pd.DataFrame:
    paired = Results(folds, results.description).compare(baseline=baseline)
    return paired.set_index("learner")


def ranking_lines(job: Job, contest: Contest, ranked: pd.DataFrame) -> list[str]:
    description = contest.results.description
    corrected = _corrected_costs(job, contest, ranked)
    lines = [
        f"Cost per row, by {description.folds}-fold cross-validation"
        + (f" in {counted(description.repeats, 'repeat')}" if description.repeats > 1 else ""),
        *aligned(_table(job, contest, ranked, corrected)),
    ]
    for paragraph in (*_failures(contest.results), _verdict(job, ranked)):
        lines += ["", *textwrap.wrap(paragraph, _WIDTH)]
    if contest.noise_rates is not None:
        lines += ["", *matrix_lines("Estimated label noise", contest.noise_rates, ".1%")]
        lines += ["", *textwrap.wrap(_noise_advice(contest.noise_rates, ranked, corrected), _WIDTH)]
    return lines


def _table(
    job: Job, contest: Contest, ranked: pd.DataFrame, corrected: pd.Series | None
) -> list[list[str]]:
    answer, constant = job.best_constant()
    scale = ranked["cost"].abs().min() or constant
    least = job.costs.to_numpy().min()  # a t interval may reach below what any row can cost
    bounds = zip(ranked["low"].clip(lower=least), ranked["high"], strict=True)
    savings = (constant - ranked["cost"]) / abs(constant) if constant else ranked["cost"] * np.nan
    columns = {
        "learner": [*ranked.index, f"best constant: always {answer!r}"],
        "cost": [number(cost, scale) for cost in (*ranked["cost"], constant)],
        "95% interval": [*(f"{number(a, scale)} to {number(b, scale)}" for a, b in bounds), ""],
        "saves": [*(percent(saving, 0) for saving in savings), ""],
    }
    if contest.test_costs:
        costs = [*(contest.test_costs.get(kind, np.nan) for kind in ranked.index), job.test_cost()]
        columns["on test rows"] = [number(cost, scale) for cost in costs]
    if corrected is not None:
        columns["noise-corrected"] = [number(cost, scale) for cost in corrected]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _failures(results: Results) -> list[str]:
    errors = results.folds.groupby("learner", sort=False)["error"].first().dropna()
    return [
        f"{kind} is not ranked: {error.removeprefix('InputError: ')}"
        for kind, error in errors.items()
    ]


def _verdict(job: Job, ranked: pd.DataFrame) -> str:
    answer, constant = job.best_constant()
    winner, best = ranked.index[0], ranked.iloc[0]
    if best["cost"] >= constant - 1e-9 * abs(constant):
        return f"No model pays here: always answering {answer!r} costs no more than {winner} does."
    if best["high"] < constant:
        verdict = f"A model pays: {winner} costs less than always answering {answer!r}."
    else:
        verdict = f"{winner} costs less than always answering {answer!r}, but that may be chance."
    if close := ranked.index[1:][~ranked["trails"].iloc[1:]].tolist():
        others = " and ".join(filter(None, [", ".join(close[:-1]), close[-1]]))
        verdict += f" Its lead over {others} is within chance."
    return verdict


def _is_notable(rates: pd.DataFrame) -> bool:
    return bool(np.diagonal(rates).min() <= 1 - _NOTABLE_NOISE)


def _corrected_costs(job: Job, contest: Contest, ranked: pd.DataFrame) -> pd.Series | None:
    """Each learner's cost on the true labels, then the best constant's, if the estimate is right.

    For two classes only: their two error rates, which a study keeps, give the whole confusion.
    """
    if len(job.costs) != 2 or contest.noise_rates is None or not _is_notable(contest.noise_rates):
        return None
    try:
        rates = noise_matrix(contest.noise_rates, job.costs.index.to_numpy(), invertible=True)
    except InputError:
        return None
    (dataset,) = contest.results.description.datasets.values()
    positive = dataset.costs["given"].positive
    # By observed class and decision, what all rows of that class add to the cost per row.
    stakes = np.array(dataset.shares)[:, None] * np.linalg.solve(rates, job.costs.to_numpy())
    costs = np.trace(stakes)
    for true, rate in ((positive, "miss_rate"), (1 - positive, "false_alarm_rate")):
        costs = costs + ranked[rate] * (stakes[true, 1 - true] - stakes[true, true])
    answer = job.costs.index.get_loc(job.best_constant()[0])
    return pd.concat([costs, pd.Series({_CONSTANT: stakes[:, answer].sum()})])


def _noise_advice(rates: pd.DataFrame, ranked: pd.DataFrame, corrected: pd.Series | None) -> str:
    if not _is_notable(rates):
        return "The labels look clean."
    advice = "The ranking takes the labels as they are. "
    if corrected is not None:
        advice += "The noise-corrected cost is that on the true labels, if this estimate is right"
        cheapest = corrected.drop(_CONSTANT).idxmin()
        other = f": by that, {cheapest} is the cheapest"
        advice += f"{other if cheapest != ranked.index[0] else ''}. "
    return f"{advice}Classes that overlap can pass for noise; fastcs audit lists the rows to check."
