"""What a study found, in a few plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fastcs.analysis.methods import is_arm
from fastcs.core.errors import listing
from fastcs.report import text
from fastcs.report.tables.comparisons import against_winners, interval, standings
from fastcs.report.view import View

_SPLITS = {"groups": "with whole groups held out", "time": "trained on the past alone"}


def caveats(view: View) -> list[str]:
    """What is missing from the figures. It goes before all else."""
    folds, planned = view.folds, view.description.n_fits
    sentences = []
    if len(folds) < planned and (shard := view.description.shard):
        sentences.append(
            f"This is shard {shard[0]} of {shard[1]}, with {len(folds):,} of the study's "
            f"{planned:,} fits. Join the shards with fastcs merge."
        )
    elif len(folds) < planned:
        sentences.append(
            f"The study is unfinished: {len(folds):,} of {planned:,} fits have run. "
            "Run it again with the same folder to resume."
        )
    failed = folds.loc[folds["error"].notna(), ["learner", "error"]]
    if len(failed):
        learner, error = failed.iloc[0]
        sentences.append(
            f"{text.counted(len(failed), 'fit')} failed, and no mean includes a failed fit. "
            f"The first, of {_quoted(view, learner, 'learner')}: {text.shorten(error, 200)}"
        )
    return sentences


def findings(view: View) -> list[str]:
    if not view.cells["n_fits"].any():
        return []
    distinct = view.distinct()
    leader = standings(distinct).index[0]
    return [
        *_across_datasets(view),
        *_winner(distinct, leader),
        *_noise(view, leader),
        *_size(view, leader),
        *_cleansing(view, leader),
        *_bayes(view, leader),
        *_saturation(view),
    ]


def protocol(view: View) -> str:
    described = view.description
    if described.protocol == "fresh":
        splits = f"{text.counted(described.repeats, 'fresh sample')} for training and testing"
    elif any(data.split_by in ("splitter", "fixed") for data in described.datasets.values()):
        splits = (
            f"{described.repeats:,} × {text.counted(described.folds, 'split')} of the study's cv"
            if "cv" in described.definition
            else f"{described.repeats:,} × {described.folds:,} folds, as given with the data"
        )
    else:
        splits = f"{described.repeats:,} × {described.folds:,}-fold cross-validation"
        for way, words in _SPLITS.items():
            names = [name for name, data in described.datasets.items() if data.split_by == way]
            if names:
                where = "" if len(names) == len(described.datasets) else f" on {listing(names)}"
                splits += f", {words}{where}"
    rows = "and the test rows" if described.definition.get("test_noise") else "rows only"
    noise = f" Noise enters the training {rows}." if view.is_noisy else ""
    return f"{text.counted(len(view.folds), 'fit')}; {splits}.{noise}"


def _quoted(view: View, name: str, key: str = "method") -> str:
    return f"“{view.label(key, name)}”"


def _winner(view: View, leader: str) -> Iterator[str]:
    winners, name = view.winners, _quoted(view, leader)
    if winners.empty:
        costs = view.cells.loc[view.cells["method"] == leader, "cost"]
        if costs.count() == 1:
            yield f"{name} costs {text.number(costs.min())} per row."
        elif costs.count():
            yield f"{name} costs {text.number(costs.min())} to {text.number(costs.max())} per row."
    elif winners["is_tie"].all():
        yield "No method is the cheapest alone: the best have the same cost."
    elif len(winners) == 1:
        yield from _single_winner(view, name)
    else:
        table = standings(view)
        won = table.iloc[0]
        is_shared = view.whole.ranks is None and (table["n_won"] == won.n_won).sum() > 1
        place = "shares the lead: it is" if is_shared else "is"
        sentence = f"{name} {place} the cheapest in {won.n_won:,.0f} of {len(winners):,} settings."
        if won.n_sure:
            sentence += f" In {won.n_sure:,.0f} of them it leads every rival significantly."
        elif view.comparisons is not None:
            sentence += " In no single setting does it lead every rival significantly."
        yield sentence
        yield from _runner_up(view, table)


def _runner_up(view: View, table: pd.DataFrame) -> Iterator[str]:
    first, second = table.iloc[0], table.iloc[1]
    sentence = (
        f"Next{'' if view.whole.ranks is None else ' in rank'} is {_quoted(view, second.name)}"
    )
    if second.n_won:
        sure = f" ({second.n_sure:,.0f} significantly)" if second.n_sure else ""
        sentence += f", the cheapest in {second.n_won:,.0f}{sure}"
    ratio = second.relative_cost / first.relative_cost
    if second.n_fits == first.n_fits and np.isfinite(ratio):
        turn = (
            "yet over all settings it is the cheaper: it" if ratio < 1 else "over all settings it"
        )
        yield f"{sentence}; {turn} costs {ratio:.2f} times as much."
    elif second.n_won:
        yield f"{sentence}."


def _single_winner(view: View, name: str) -> Iterator[str]:
    cost = view.winners["cost"].iloc[0]
    yield f"{name} is the cheapest, at {text.number(cost)} per row."
    if view.comparisons is None:
        return
    rivals = against_winners(view.in_practice()).dropna(subset="p_holm")
    for rival in rivals.nsmallest(1, "difference").itertuples():
        verdict = "significant" if pd.notna(rival.winner) else "within chance"
        yield (
            f"Its nearest rival, {_quoted(view, rival.method)}, differs by "
            f"{text.number(rival.difference, cost)} (95% interval "
            f"{interval(rival.low, rival.high, cost)}), which is {verdict}: "
            f"{text.p_equals(rival.p_holm)} after Holm's correction."
        )


def _across_datasets(view: View) -> Iterator[str]:
    if (ranked := view.ranks) is None:
        return
    ranks = ranked.mean_ranks.dropna()
    first = "shares the best" if ranks.iloc[1] == ranks.iloc[0] else "has the best"
    n_behind = (ranked.pairs["winner"] == ranks.index[0]).sum()
    verdict = (
        f"by Wilcoxon-Holm it leads {n_behind or 'none'} of {text.counted(len(ranks) - 1, 'rival')}"
        if ranked.p_value < 0.05
        else "the ranks differ no more than chance allows"
    )
    yield (
        f"Across {len(ranked.scores):,} data sets, {_quoted(view, ranks.index[0])} {first} mean "
        f"rank, {ranks.iloc[0]:.2f}; {verdict} (Friedman's test, {text.p_equals(ranked.p_value)})."
    )


def _costs_by(view: View, method: str, key: str = "noise_level") -> pd.DataFrame:
    """A method's positive costs from cells without failures, with a column per value of a key."""
    cells = view.cells
    cells = cells[(cells["method"] == method) & (cells["n_failed"] == 0) & (cells["cost"] > 0)]
    return cells.set_index(view.setting)["cost"].unstack(key).sort_index(axis="columns")


def _times(ratios: pd.Series, what: str) -> str:
    ratios = ratios.dropna()
    over = f" (the median of {len(ratios):,} settings)" if len(ratios) > 1 else ""
    return f"{ratios.median():,.2f} times {what}{over}."


def _noise(view: View, leader: str) -> Iterator[str]:
    costs = _costs_by(view, leader)
    if costs.shape[1] < 2:
        return
    low, high = costs.columns[0], costs.columns[costs.shape[1] // 2]
    ratios = costs[high] / costs[low]
    if ratios.count():
        base = f"at {text.level(low)}" if low else "on clean labels"
        yield (
            f"At {text.level(high)} intended noise, {_quoted(view, leader)} costs "
            f"{_times(ratios, f'what it does {base}')}"
        )


def _size(view: View, leader: str) -> Iterator[str]:
    if not view.size_keys or (costs := _costs_by(view, leader, "train_size")).shape[1] < 2:
        return
    rows = view.training_rows().groupby(view.cells["train_size"]).mean()[costs.columns]
    if (ratios := costs[rows.idxmin()] / costs[rows.idxmax()]).count():
        (few,), (many,) = (
            view.only(train_size=n).size_title() for n in (rows.idxmin(), rows.idxmax())
        )
        times = _times(ratios, f"what it does with {many}")
        yield f"With {few}, {_quoted(view, leader)} costs {times}"


def _cleansing(view: View, leader: str) -> Iterator[str]:
    learner = view.only(method=leader).first("learner")
    cells = view.only(learner=learner).cells
    arms = [cells[is_arm(cells["cleaning"], view.description, arm)] for arm in ("none", "oracle")]
    if any(arm.empty for arm in arms):
        return
    noisy, cleansed = (_costs_by(view, arm["method"].iloc[0]) for arm in arms)
    ratios = (cleansed / noisy).drop(columns=0.0, errors="ignore").stack()
    if ratios.count():
        yield (
            f"With the flipped rows removed by an oracle, {_quoted(view, learner, 'learner')} "
            f"costs {_times(ratios, 'what it does on the noisy labels')}"
        )


def _bayes(view: View, leader: str) -> Iterator[str]:
    cells = view.only(method=leader).cells
    ratios = (cells["cost"] / cells["bayes_cost"])[cells["bayes_cost"] > 0]
    if ratios.count():
        yield f"{_quoted(view, leader)} costs {_times(ratios, 'the Bayes limit')}"


def _saturation(view: View) -> Iterator[str]:
    cells = view.cells
    saturated = cells[cells["saturated"]]
    if len(saturated):
        remedy = (
            " Under label noise, try NoiseAwareClassifier or a filter."
            if (saturated["noise_level"] > 0).any()
            else ""
        )
        yield (
            f"In {len(saturated):,} of {text.counted(len(cells), 'cell')} the learner is "
            f"saturated: it gives every row the same class.{remedy}"
        )
    bound = cells["saturation_cost"]
    # Folds hold the classes in slightly other shares than the whole data set does.
    n_worse = (cells["cost"] > bound + 0.02 * np.abs(bound)).sum()
    if n_worse:
        where = text.counted(n_worse, "cell")
        yield f"In {where} the best constant answer would be cheaper by more than 2%."
