"""What ``fastcs compare`` prints: the ranking, what it means, and the estimated label noise."""

import textwrap

from fastcs.analysis.comparison import Comparison
from fastcs.analysis.ranking import Ranking
from fastcs.report.noise import WIDTH, noise_lines
from fastcs.report.tables.plain import aligned
from fastcs.report.text import counted, number, percent

_SPLITS = {
    "rows": "by {}-fold cross-validation",
    "groups": "by {}-fold cross-validation of whole groups",
    "time": "in {} periods, each after training on its past",
}
_OTHER_COSTS = {"test_cost": "on test rows", "corrected_cost": "noise-corrected"}


def ranking_lines(comparison: Comparison, ranking: Ranking) -> list[str]:
    description, folds = comparison.results.description, comparison.results.folds
    (dataset,) = description.datasets.values()
    lines = [
        f"Cost per row, {_SPLITS[dataset.split_by].format(description.folds)}"
        + (f" in {counted(description.repeats, 'repeat')}" if description.repeats > 1 else ""),
        *aligned(_table(ranking)),
    ]
    if dataset.periods:
        periods = f"The periods: {'; '.join(dataset.periods)}. Each counts by its rows."
        lines += textwrap.wrap(periods, WIDTH, break_on_hyphens=False)
    errors = folds.groupby("learner", sort=False)["error"].first().dropna()
    failures = [f"{k} is not ranked: {e.removeprefix('InputError: ')}" for k, e in errors.items()]
    for paragraph in (*failures, _verdict(ranking)):
        lines += ["", *textwrap.wrap(paragraph, WIDTH)]
    if comparison.noise is not None:
        lines += ["", *noise_lines(comparison.noise, comparison.problem.costs.index.to_numpy())]
    if ranking.is_noisy:
        lines += ["", *textwrap.wrap(_noise_advice(ranking), WIDTH)]
    return lines


def _table(ranking: Ranking) -> list[list[str]]:
    ranked, answer, constant, _ = ranking
    scale = ranked["cost"].abs().min() or constant["cost"]

    def costs(column: str) -> list[str]:
        return [number(cost, scale) for cost in (*ranked[column], constant[column])]

    bounds = zip(ranked["low"], ranked["high"], strict=True)
    columns = {
        "learner": [*ranked.index, f"best constant: always {answer!r}"],
        "cost": costs("cost"),
        "95% interval": [*(f"{number(a, scale)} to {number(b, scale)}" for a, b in bounds), ""],
        "saves": [*(percent(saving, 0) for saving in ranked["saving"]), ""],
        **{title: costs(column) for column, title in _OTHER_COSTS.items() if column in constant},
    }
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _verdict(ranking: Ranking) -> str:
    ranked, answer, constant = ranking.learners, ranking.answer, ranking.constant["cost"]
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


def _noise_advice(ranking: Ranking) -> str:
    advice = "The ranking takes the labels as they are. "
    if "corrected_cost" in ranking.constant:
        advice += "The noise-corrected cost is that on the true labels, if these rates are right"
        cheapest = ranking.learners["corrected_cost"].idxmin()
        other = f": by that, {cheapest} is the cheapest"
        advice += f"{other if cheapest != ranking.learners.index[0] else ''}. "
    return f"{advice}fastcs audit lists the rows to check."
