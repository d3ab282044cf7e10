"""A paper's table: data sets × methods, with the best in bold, significance marks and ranks."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fastcs.analysis.methods import method_names
from fastcs.analysis.ranks import RankTests
from fastcs.analysis.statistics import compare
from fastcs.report import text
from fastcs.report.tables.text_table import INCOMPLETE, Entry, Section, TextTable
from fastcs.report.view import View

_BEHIND_BEST, _WORSE, _BETTER = "†", "•", "◦"
_MOST_METHODS, _MOST_TABLES = 20, 36  # in a report


def fits_a_report(view: View) -> bool:
    n_tables = len(view.cells.drop_duplicates(_table_keys(view)))
    n_methods, n_datasets = len(view.values("method")), len(view.values("dataset"))
    return n_datasets > 1 and 1 < n_methods <= _MOST_METHODS and n_tables <= _MOST_TABLES


def benchmark_tables(view: View, baseline: str | None = None) -> Iterator[TextTable]:
    """One for each noise model, level, cost matrix and training size."""
    for block in view.distinct().split(*_table_keys(view)):
        yield _table(block, baseline if baseline in block.values("method") else None)


def _table_keys(view: View) -> list[str]:
    """Data sets with one cost matrix each share a table, whatever the matrices are called."""
    has_one_each = (view.cells.groupby("dataset")["costs"].nunique() == 1).all()
    return [key for key in view.setting if key not in ("dataset", *["costs"] * int(has_one_each))]


def _table(view: View, baseline: str | None) -> TextTable:
    methods, rivals = view.values("method"), view.in_practice()
    fits = view.fits.assign(method=method_names(view.fits))
    scores = fits.groupby(["dataset", "method"])[view.metric.name]
    figures = scores.agg(["mean", "sem", "count"])
    has_repeats = view.description.repeats > 1
    if has_repeats:
        repeats = fits.groupby(["dataset", "method", "repeat"])[view.metric.name].mean()
        figures["sem"] = repeats.groupby(level=[0, 1]).sem()
    pairs = compare(
        rivals.fits,
        view.description,
        between="method",
        metric=view.metric,
        baseline=baseline,
        family="cell",
    )
    rows = []
    for dataset in view.values("dataset"):
        of_dataset = figures.loc[dataset].reindex(methods)
        entrants = of_dataset.loc[rivals.values("method")]
        # A method that lacks fits which a rival has cannot win: its mean is of other splits.
        means = entrants.loc[entrants["count"] == entrants["count"].max(), "mean"]
        best = _best(view.metric.sign * means)
        marks = _marks(pairs[pairs["dataset"] == dataset], best, baseline)
        scale = np.median(of_dataset["mean"].abs().fillna(0)) or of_dataset["mean"].abs().max()
        row = [Entry(view.label("dataset", dataset))]
        for method, (mean, error, count) in of_dataset.iterrows():
            mark = marks.get(method, "") + (INCOMPLETE if 0 < count < view.n_splits else "")
            spread = text.number(error, scale) if math.isfinite(error) else ""
            row.append(Entry(text.number(mean, scale), spread, mark, method in best))
        rows.append(row)
    sections, ranks = [Section("", rows)], view.ranks_against(baseline)
    if ranks is not None:
        sections.append(Section("", [_rank_row(ranks, methods)]))
    header = ["Data set", *(view.label("method", m).replace(" + ", "\n+ ", 1) for m in methods)]
    has_oracle = len(rivals.cells) < len(view.cells)
    return TextTable(
        _title(view),
        header,
        sections,
        _note(view, ranks, baseline),
        bold_means="the best without an oracle's help." if has_oracle else "the best.",
        errors_between="repeats" if has_repeats else "folds",
    )


def _best(losses: pd.Series) -> list[str]:
    return losses.index[np.isclose(losses, losses.min(), rtol=1e-12, atol=0)].tolist()


def _marks(pairs: pd.DataFrame, best: list[str], baseline: str | None) -> dict[object, str]:
    sure = pairs.dropna(subset="winner")
    if baseline is not None:
        signs = np.where(sure["winner"] == baseline, _WORSE, _BETTER).tolist()
        return dict(zip(sure["method"], signs, strict=True))
    sure = sure[sure["winner"].isin(best)]
    losers = sure["method"].mask(sure["method"] == sure["winner"], sure["versus"])
    return dict.fromkeys(losers, _BEHIND_BEST)


def _rank_row(ranks: RankTests, methods: list[str]) -> list[Entry]:
    best = _best(ranks.mean_ranks)
    marks = _marks(ranks.pairs, best, ranks.baseline)
    entries = (
        Entry(text.number(rank, 1), "", marks.get(method, ""), method in best)
        for method, rank in ranks.mean_ranks.reindex(methods).items()
    )
    return [Entry("Mean rank"), *entries]


def _title(view: View) -> str:
    name, higher_is_better = view.metric
    parts = []
    if view.whole.is_noisy:
        level = view.first("noise_level")
        parts.append(
            f"{text.level(level)} {view.noise_name()} noise" if level else "no added noise"
        )
    if len(view.values("costs")) == 1:
        parts.append(view.costs_name())
    parts += view.size_title()
    subject = "Cost per row" if name == "cost" else text.shorten(name, 40)
    direction = "higher" if higher_is_better else "lower"
    title = f"{subject} ({direction} is better)"
    return f"{title}: {', '.join(parts)}" if parts else title


def _note(view: View, ranks: RankTests | None, baseline: str | None) -> str:
    if len(view.in_practice().values("method")) < 2:
        return ""
    test = "paired" if view.description.protocol == "fresh" else "corrected resampled"
    if baseline is None:
        signs = f"{_BEHIND_BEST} worse than the best"
    else:
        signs = f"{_BETTER} better and {_WORSE} worse than {view.label('method', baseline)}"
    note = f"{signs} at 5%, with Holm's correction in each row: the {test} t-test"
    if ranks is None:
        return f"{note}."
    friedman = f"Friedman's test: {text.p_equals(ranks.p_value)}."
    return f"{note}, and for ranks Wilcoxon's. {friedman} {ranks.caveat}".strip()
