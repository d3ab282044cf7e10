"""The tables that say who won: the standings, the paired differences and the ranks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fastcs.report import text
from fastcs.report.tables.scores import place
from fastcs.report.tables.text_table import INCOMPLETE, Entry, Section, TextTable
from fastcs.report.view import View


def standings(view: View) -> pd.DataFrame:
    """For each method that competes: its wins, and its cost relative to each setting's winner.

    They are in the order of their ranks across data sets, or where there are none, of their wins.
    """
    cells = view.in_practice().cells
    winners = view.winners
    clear = winners[~winners["is_tie"]]
    least = (
        cells[view.setting].merge(winners[[*view.setting, "cost"]], how="left")["cost"].to_numpy()
    )
    # A ratio means nothing where a cost is zero or a gain.
    is_positive = cells.groupby(view.setting)["cost"].transform("min") > 0
    log_ratio = np.log((cells["cost"] / least).where(is_positive))
    methods = cells.assign(log_ratio=log_ratio).groupby("method", sort=False)
    table = methods.agg(
        log_ratio=("log_ratio", "mean"),
        n_fits=("n_fits", "sum"),
        n_saturated=("saturated", "sum"),
    )
    table["relative_cost"] = np.exp(table["log_ratio"])
    table["n_won"] = clear["method"].value_counts().reindex(table.index, fill_value=0)
    table["n_sure"] = clear.groupby("method")["is_sure"].sum().reindex(table.index, fill_value=0)
    if (ranks := view.whole.ranks) is not None:
        return table.loc[[name for name in ranks.mean_ranks.index if name in table.index]]
    return table.sort_values(["n_won", "relative_cost"], ascending=[False, True], kind="stable")


def standing_tables(view: View) -> Iterator[TextTable]:
    view = view.distinct()
    if len(view.winners) < 2:
        return
    table = standings(view)
    most_fits = int(table["n_fits"].max())
    rows = [
        [
            Entry(view.label("method", method.Index)),
            Entry(f"{method.n_won:,}"),
            Entry(text.ABSENT if view.comparisons is None else f"{method.n_sure:,}"),
            Entry(
                text.number(method.relative_cost, 1), marks=INCOMPLETE * (method.n_fits < most_fits)
            ),
            Entry(f"{method.n_saturated:,}"),
        ]
        for method in table.itertuples()
    ]
    header = ["Method", "Cheapest\nin", "Significant\nwins", "Cost ÷\nwinner's", "Saturated\nin"]
    order = ""
    if (ranks := view.whole.ranks) is not None:
        order = " The mean rank is across data sets, each of which has one vote."
        header.insert(1, "Mean\nrank")
        for row, method in zip(rows, table.index, strict=True):
            row.insert(1, Entry(text.number(ranks.mean_ranks[method], 1)))
    yield TextTable(
        f"Standings over {len(view.winners):,} settings",
        header,
        [Section("", rows)],
        f"Cost ÷ winner's is a geometric mean over the settings.{order}",
    )


def against_winners(view: View) -> pd.DataFrame:
    """The comparisons of each setting's winner, turned so that they read rival minus winner."""
    if view.comparisons is None:
        return pd.DataFrame(columns=[*view.setting, "method"])
    best = view.winners[[*view.setting, "method", "cost"]].rename(columns={"method": "best"})
    pairs = view.comparisons.merge(best, on=view.setting)
    is_turned = pairs["method"] == pairs["best"]
    pairs = pairs.assign(
        method=pairs["method"].mask(is_turned, pairs["versus"]),
        difference=pairs["difference"].mask(is_turned, -pairs["difference"]),
        low=pairs["low"].mask(is_turned, -pairs["high"]),
        high=pairs["high"].mask(is_turned, -pairs["low"]),
    )[is_turned | (pairs["versus"] == pairs["best"])]
    return pairs[pairs["method"].isin(view.values("method"))]


def difference_tables(view: View) -> Iterator[TextTable]:
    """Each method against the winner of its setting, for each data set and noise model."""
    header = ["Method", "Extra cost", "95% interval", "p", "p (Holm)", "Pairs"]
    bold = "significant at 5% after Holm's correction over all pairs of the study."
    for block in view.part(against_winners(view)).split("dataset", "noise", *view.size_keys):
        sections = map(_difference_section, block.split("noise_level", "costs"))
        yield TextTable(f"Paired differences: {place(block)}", header, sections, bold_means=bold)


def _difference_section(view: View) -> Section:
    noise = f"{text.level(view.first('noise_level'))} noise, " if view.whole.is_noisy else ""
    best, cost = view.label("method", view.first("best")), view.first("cost")
    heading = f"{noise}{view.costs_name()}: against {best}, which costs {text.number(cost)}"
    rows = [
        [
            Entry(view.label("method", pair.method)),
            Entry(text.number(pair.difference, cost), is_best=pd.notna(pair.winner)),
            Entry(interval(pair.low, pair.high, cost)),
            Entry(text.p_value(pair.p_value)),
            Entry(text.p_value(pair.p_holm)),
            Entry(f"{pair.n_pairs:,}", marks=INCOMPLETE * (pair.n_missing > 0)),
        ]
        for pair in view.part(view.cells.sort_values("difference", kind="stable")).rows()
    ]
    return Section(heading, rows)


def interval(low: float, high: float, scale: float) -> str:
    return (
        f"{text.number(low, scale)} to {text.number(high, scale)}" if low <= high else text.ABSENT
    )


def rank_tables(view: View, baseline: str | None = None) -> Iterator[TextTable]:
    ranks = view.ranks if baseline is None else view.ranks_against(baseline)
    if ranks is None:
        return
    versus = ranks.mean_ranks.index[0] if baseline is None else baseline
    pairs = ranks.pairs
    if baseline is None:  # the best comes first in each of its pairs
        turned = {"method": "versus", "versus": "method", "wins": "losses", "losses": "wins"}
        pairs = pairs.rename(columns=turned)
    tests = {pair.method: pair for pair in pairs[pairs["versus"] == versus].itertuples()}
    rows = []
    for method, rank in ranks.mean_ranks.items():
        marks = INCOMPLETE if ranks.n_missing[method] else ""
        row = [Entry(view.label("method", method)), Entry(text.number(rank, 1), marks=marks)]
        if pair := tests.get(method):
            row.append(Entry(f"{pair.wins} : {pair.ties} : {pair.losses}"))
            row.append(Entry(text.p_value(pair.p_value)))
            row.append(Entry(text.p_value(pair.p_holm), is_best=pd.notna(pair.winner)))
        rows.append(row + [Entry(text.ABSENT)] * (5 - len(row)))
    yield TextTable(
        f"Ranks by {text.shorten(view.metric.name, 40)} across {len(ranks.scores):,} data sets",
        ["Method", "Mean rank", "Wins : ties : losses", "p", "p (Holm)"],
        [Section("", rows)],
        f"Friedman's test: {text.p_equals(ranks.p_value)}. Wins and Wilcoxon's test are against "
        f"{view.label('method', versus)}, and Holm's correction is over "
        f"{text.counted(len(pairs), 'pair')}. {ranks.caveat}".strip(),
        bold_means="significant at 5%.",
    )
