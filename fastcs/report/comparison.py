"""What ``fastcs compare`` prints: the ranking, what it means, and the estimated label noise."""

import textwrap
from functools import partial

from fastcs.analysis.comparison import Comparison
from fastcs.analysis.evaluation.measures import Wording
from fastcs.analysis.ranking import Ranking
from fastcs.report.noise import WIDTH, noise_lines
from fastcs.report.tables.plain import aligned
from fastcs.report.text import counted, level, money, percent, quoted

_SPLITS = {
    "rows": "by {}-fold cross-validation",
    "groups": "by {}-fold cross-validation of whole groups",
    "time": "in {} periods, each after training on its past",
}
_OTHER_COSTS = {
    "label_cost": "on the labels",
    "test_cost": "on test rows",
    "corrected_cost": "noise-corrected",
}


def ranking_lines(comparison: Comparison, ranking: Ranking, wording: Wording) -> list[str]:
    (dataset,) = comparison.results.description.datasets.values()
    lines = [method(comparison, wording), *aligned(ranking_rows(ranking, wording))]
    if dataset.periods:
        periods = f"The periods: {'; '.join(dataset.periods)}. Each counts by its rows."
        lines += textwrap.wrap(periods, WIDTH, break_on_hyphens=False)
    for paragraph in verdict(comparison, ranking, wording):
        lines += ["", *textwrap.wrap(paragraph, WIDTH)]
    if comparison.noise is not None:
        lines += ["", *noise_lines(comparison.noise, comparison.problem.costs.index.to_numpy())]
    if advice := noise_advice(ranking):
        lines += ["", *textwrap.wrap(advice, WIDTH)]
    return lines


def method(comparison: Comparison, wording: Wording) -> str:
    description, capacity = comparison.results.description, comparison.problem.shares_of_capacity
    (dataset,) = description.datasets.values()
    labels = "" if comparison.problem.chances is None else " on the true labels"
    words = f"Cost per row{labels}, {_SPLITS[dataset.split_by].format(description.folds)}"
    if description.repeats > 1:
        words += f" in {counted(description.repeats, 'repeat')}"
    limits = [
        f"{quoted(wording.names.get(name, name))} for at most {level(share)}"
        for name, share in capacity.items()
    ]
    return f"{words}, with {' and '.join(limits)}" if limits else words


def headline(ranking: Ranking, wording: Wording) -> str:
    saved = ranking.constant["cost"] - ranking.learners["cost"].iloc[0]
    if not _pays(ranking):
        return "No model pays here"
    always = f"always answering {_answer(ranking, wording)}"
    return f"{ranking.winner} costs {money(saved, wording.unit)} less per row than {always}"


def verdict(comparison: Comparison, ranking: Ranking, wording: Wording) -> list[str]:
    errors = comparison.results.folds.groupby("learner", sort=False)["error"].first().dropna()
    failures = [f"{k} is not ranked: {e.removeprefix('InputError: ')}" for k, e in errors.items()]
    return [*failures, _verdict(ranking, _answer(ranking, wording))]


def _answer(ranking: Ranking, wording: Wording) -> str:
    return repr(wording.names.get(ranking.answer, ranking.answer))


def _pays(ranking: Ranking) -> bool:
    constant = ranking.constant["cost"]
    return bool(ranking.learners["cost"].iloc[0] < constant - 1e-9 * abs(constant))


def ranking_rows(ranking: Ranking, wording: Wording) -> list[list[str]]:
    ranked, constant = ranking.learners, ranking.constant
    scale = ranked["cost"].abs().min() or constant["cost"]

    amount = partial(money, unit=wording.unit, scale=scale)

    def costs(column: str) -> list[str]:
        return [amount(cost) for cost in (*ranked[column], constant[column])]

    bounds = zip(ranked["low"], ranked["high"], strict=True)
    columns = {
        "learner": [*ranked.index, f"best constant: always {_answer(ranking, wording)}"],
        "cost": costs("cost"),
        "95% interval": [*(f"{amount(a)} to {amount(b)}" for a, b in bounds), ""],
        "saves": [*(percent(saving, 0) for saving in ranked["saving"]), ""],
        **{title: costs(column) for column, title in _OTHER_COSTS.items() if column in constant},
    }
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _verdict(ranking: Ranking, answer: str) -> str:
    ranked, constant = ranking.learners, ranking.constant["cost"]
    winner, best = ranked.index[0], ranked.iloc[0]
    if not _pays(ranking):
        return f"No model pays here: always answering {answer} costs no more than {winner} does."
    if best["high"] < constant:
        verdict = f"A model pays: {winner} costs less than always answering {answer}."
    else:
        verdict = f"{winner} costs less than always answering {answer}, but that may be chance."
    if close := ranked.index[1:][~ranked["trails"].iloc[1:]].tolist():
        others = " and ".join(filter(None, [", ".join(close[:-1]), close[-1]]))
        verdict += f" Its lead over {others} is within chance."
    return verdict


def noise_advice(ranking: Ranking) -> str:
    if ranking.checks is not None:
        return (
            f"The costs on the true labels are estimated from {ranking.checks.n_checked:,} checked "
            "rows. Those on the labels charge a learner for being right where a label is wrong."
        )
    if not ranking.is_noisy:
        return ""
    advice = "The ranking takes the labels as they are. "
    if "corrected_cost" in ranking.constant:
        advice += "The noise-corrected cost is that on the true labels, if these rates are right"
        cheapest = ranking.learners["corrected_cost"].idxmin()
        other = f": by that, {cheapest} is the cheapest"
        advice += f"{other if cheapest != ranking.learners.index[0] else ''}. "
    return (
        f"{advice}To rank on the true labels, check the rows that fastcs audit --plan 200 picks, "
        "and give --checked and --chance."
    )
