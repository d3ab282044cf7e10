"""The tables that say who won: the standings, the paired differences and the ranks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fastcs.report import text
from fastcs.report.tables.scores import place
from fastcs.report.tables.text_table import INCOMPLETE, Entry, Section, TextTable
from fastcs.report.view import SETTING, View


def standings(view: View) -> pd.DataFrame:
    """For each method that competes: its wins, and its cost relative to each setting's winner."""
    cells = view.in_practice().cells
    winners = view.winners
    clear = winners[~winners["is_tie"]]
    least = cells[SETTING].merge(winners[[*SETTING, "cost"]], how="left")["cost"].to_numpy()
    # A ratio means nothing where a cost is zero or a gain.
    is_positive = cells.groupby(SETTING)["cost"].transform("min") > 0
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
    return table.sort_values(["n_won", "relative_cost"], ascending=[False, True], kind="stable")


def standing_tables(view: View) -> Iterator[TextTable]:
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
    yield TextTable(
        f"Standings over {len(view.winners):,} settings",
        ["Method", "Cheapest\nin", "Surely\nin", "Cost ÷\nwinner's", "Saturated\nin"],
        [Section("", rows)],
        "Cost ÷ winner's is a geometric mean over the settings.",
    )


def against_winners(view: View) -> pd.DataFrame:
    """The comparisons of each setting's winner, turned so that they read rival minus winner."""
    if view.comparisons is None:
        return pd.DataFrame(columns=[*SETTING, "method"])
    best = view.winners[[*SETTING, "method", "cost"]].rename(columns={"method": "best"})
    pairs = view.comparisons.merge(best, on=SETTING)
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
    for block in view.part(against_winners(view)).split("dataset", "noise"):
        sections = map(_difference_section, block.split("noise_level", "costs"))
        yield TextTable(f"Paired differences: {place(block)}", header, sections, bold_means=bold)


def _difference_section(view: View) -> Section:
    noise = f"{text.level(view.first('noise_level'))} noise, " * view.whole.is_noisy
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
        for pair in view.cells.sort_values("difference", kind="stable").itertuples()
    ]
    return Section(heading, rows)


def interval(low: float, high: float, scale: float) -> str:
    return (
        f"{text.number(low, scale)} to {text.number(high, scale)}" if low <= high else text.ABSENT
    )


def rank_tables(view: View) -> Iterator[TextTable]:
    if view.ranks is None:
        return
    rows = [
        [
            Entry(view.label("method", rank.method)),
            Entry(text.number(rank.mean_rank, 1), marks=INCOMPLETE * (rank.n_missing > 0)),
        ]
        for rank in view.ranks.itertuples()
    ]
    best = view.ranks.iloc[0]
    yield TextTable(
        f"Ranks across {best.n_datasets:,} data sets",
        ["Method", "Mean rank"],
        [Section("", rows)],
        f"Friedman's test: {text.p_equals(best.p_value)}. "
        f"Critical difference at 5%: {best.critical_difference:.2f}.",
    )
