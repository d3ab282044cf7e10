"""An evaluation as tables, for the terminal and the page alike."""

import textwrap

import numpy as np
import pandas as pd

from fastcs.analysis.drift import LARGE, MODERATE
from fastcs.analysis.evaluation.bootstrap import BASELINE, CONSTANT, COST_BLIND, MODEL
from fastcs.analysis.evaluation.measures import Measures
from fastcs.report.costs import cost_rows, formula_rows
from fastcs.report.evaluation_findings import caveats, findings
from fastcs.report.tables.plain import aligned
from fastcs.report.tables.text_table import Entry, Section, TextTable
from fastcs.report.text import ABSENT, counted, money, percent, quoted, shorten, span

Rows = list[list[str]]  # the first is the header

_WIDTH = 88
_MOST_CLASSES = 8
_MOST_CELLS = 10
_MOST_COLUMNS = 30


def evaluation_lines(measures: Measures) -> list[str]:
    lines = [f"Cost per row, on {_size(measures)}", *aligned(_summary_rows(measures))]
    if measures.n_baseline is not None:
        gain, low, high = (_money(measures, end, measures.gain["value"]) for end in measures.gain)
        lines.append(f"Gain per row over the baseline: {gain} (95% interval {span(low, high)})")
    for paragraph in (" ".join(findings(measures)), *caveats(measures)):
        lines += ["", *textwrap.wrap(paragraph, _WIDTH, break_on_hyphens=False)]
    sections = _sections(measures)
    for name in ("segments", "confusion", "capacity", "ranking", "drift"):
        for rows in sections[name]:
            lines += ["", *aligned(rows)]
    return lines


def evaluation_tables(measures: Measures) -> dict[str, list[TextTable]]:
    """By the section of the page."""
    return {name: list(map(text_table, tables)) for name, tables in _sections(measures).items()}


def protocol(measures: Measures) -> str:
    units = "groups" if measures.has_groups else "rows"
    return (
        f"{measures.model} on {_size(measures)}. A 95% interval says how far a figure could move "
        f"on other {units} of the same kind, with the model as it is."
    )


def names(measures: Measures) -> dict[str, str]:
    """What the rows of the summary are called."""
    titles = {
        MODEL: "the model",
        BASELINE: "the baseline",
        COST_BLIND: "cost-blind: the likeliest class",
        CONSTANT: f"best constant: always {quoted(measures.name(measures.constant))}",
    }
    return {name: titles[name] for name in measures.summary.index}


def text_table(rows: Rows) -> TextTable:
    header, *body = rows
    entries = [[Entry(cell.strip()) for cell in row] for row in body]
    return TextTable(header[0], header, [Section("", entries)])


def _sections(measures: Measures) -> dict[str, list[Rows]]:
    decisions = [*map(measures.name, measures.confusion.columns)] if measures.wording.names else ()
    costs = [cost_rows(measures.costs, decisions)]
    if measures.costs.formulas:
        costs.append(formula_rows(measures.costs, measures.formula_ranges))
    return {
        "savings": [_summary_rows(measures)],
        "segments": [] if measures.segments is None else [_segment_rows(measures)],
        "confusion": _confusion_rows(measures),
        "capacity": _capacity_rows(measures),
        "calibration": [_share_rows(measures)],
        "ranking": [_ranking_rows(measures)],
        "drift": [] if measures.drift is None else [_drift_rows(measures.drift)],
        "costs": costs,
    }


def _size(measures: Measures) -> str:
    size = counted(measures.n_rows, "weighted row" if measures.has_weights else "row")
    checks = f", by their true labels as {measures.n_checked:,} checks show them"
    return size + checks * bool(measures.n_checked)


def _money(measures: Measures, value: float, scale: float | None = None) -> str:
    return money(value, measures.wording.unit, scale)


def _saving(measures: Measures, row: pd.Series, end: str = "") -> str:
    if measures.has_savings:
        return percent(row[f"savings{end}"])
    return _money(measures, row[f"saved{end}"], measures.summary["saved"].abs().max())


def _summary_rows(measures: Measures) -> Rows:
    summary = measures.summary
    scale = abs(summary["cost"][MODEL]) or summary["cost"].abs().max()
    rows = [["decisions", "cost", "95% interval", "saves", "95% interval"]]
    for name, title in names(measures).items():
        row = summary.loc[name]
        cost, *costs = (_money(measures, row[f"cost{end}"], scale) for end in ("", "_low", "_high"))
        saving, *savings = (_saving(measures, row, end) for end in ("", "_low", "_high"))
        saves = ["", ""] if name == CONSTANT else [saving, span(*savings)]
        rows.append([title, cost, span(*costs), *saves])
    return rows


def _segment_rows(measures: Measures) -> Rows:
    assert measures.segments is not None
    scale, label = measures.segments["cost"].abs().max(), quoted(measures.shares.index[0])
    rival = "constant" if measures.n_baseline is None else "baseline"
    header = ["rows", "cost", rival, "gain", "95% interval", f"expected {label}", "observed", "AUC"]
    rows = [[f"By {shorten(measures.segments.index.name, 30)}", *header]]
    for row in measures.segments.itertuples():
        amounts = row.cost, row.baseline_cost, row.gain, row.gain_low, row.gain_high
        *costs, low, high = (_money(measures, amount, scale) for amount in amounts)
        shares = percent(row.predicted), percent(row.observed), _score(row.auc)
        rows.append(
            [f"  {shorten(row.Index, 30)}", f"{row.rows:,}", *costs, span(low, high), *shares]
        )
    return rows


def _share_rows(measures: Measures) -> Rows:
    rows = [
        [f"  {shorten(row.Index, 30)}", percent(row.predicted), percent(row.observed)]
        for row in measures.shares.itertuples()
    ]
    return [["Share of the rows", "expected", "observed"], *rows]


def _ranking_rows(measures: Measures) -> Rows:
    return [
        ["Ranking the rows", "AUC", "Gini", "KS"],
        ["  the model", *map(_score, measures.discrimination)],
        ["  a coin toss", *map(_score, (0.5, 0, 0))],
    ]


def _drift_rows(drift: pd.DataFrame) -> Rows:
    rows = [["Drift", "PSI", "shift", "missing before", "missing now", "new categories"]]
    for name, (psi, *shares) in drift.nlargest(_MOST_COLUMNS, "psi").iterrows():
        shift = "large" if psi > LARGE else "moderate" if psi > MODERATE else "small"
        rows.append([f"  {shorten(name, 30)}", _score(psi), shift, *map(percent, shares)])
    if len(drift) > _MOST_COLUMNS:
        rows.append([f"  and {len(drift) - _MOST_COLUMNS:,} more, with less", *[""] * 5])
    return rows


def _score(value: float) -> str:
    return ABSENT if np.isnan(value) else f"{value:z.3f}"


def _confusion_rows(measures: Measures) -> list[Rows]:
    counts, costs = measures.confusion.to_numpy(), measures.confusion_costs.to_numpy()
    down = [f"  true {shorten(label, 30)}" for label in measures.confusion.index]
    across = [f"decided {shorten(measures.name(name), 30)}" for name in measures.confusion.columns]
    scale = np.abs(costs).max()
    if len(across) > _MOST_CLASSES:
        largest = np.argsort(-costs, axis=None, kind="stable")[:_MOST_CELLS]
        cells = [divmod(at, len(across)) for at in largest if counts.flat[at]]
        rows = [
            [
                f"{down[t]}, {across[d]}",
                f"{counts[t, d]:,.0f}",
                _money(measures, costs[t, d], scale),
            ]
            for t, d in cells
        ]
        return [[["The costliest cells", "rows", "cost"], *rows]]
    n_rows = [[down[t], *(f"{n:,.0f}" for n in row)] for t, row in enumerate(counts)]
    totals = [
        [down[t], *(_money(measures, cost, scale) for cost in row)] for t, row in enumerate(costs)
    ]
    return [[["Rows", *across], *n_rows], [["Their cost", *across], *totals]]


def _capacity_rows(measures: Measures) -> list[Rows]:
    """For each curve: no capacity, quarters of what the model wants, and the given capacity."""
    tables = []
    weight = measures.confusion.to_numpy().sum()
    scale = measures.summary["total_cost"].abs().max()
    for name, whole in measures.curves.items():
        curve = whole[whole["wanted"]].set_index("rows")
        n_wanted, limit = curve.index[-1], measures.limits.get(name, -1)
        marks = {n_wanted: " (all that gain)", limit: " (given)"}
        counts = {n_wanted * quarter // 4 for quarter in range(5)} | ({limit} & {*curve.index})
        rows = [
            [
                f"  {counted(count, 'row')}{marks.get(count, '')}",
                percent(curve["share"][count]),
                _money(measures, curve["cost"][count] * weight, scale),
                _saving(measures, curve.loc[count]),
            ]
            for count in sorted(counts)
        ]
        alone = ", with no other limit" if len(measures.limits) > 1 else ""
        header = [
            f"Capacity of {quoted(measures.name(name))}{alone}",
            "share",
            "total cost",
            "saves",
        ]
        tables.append([header, *rows])
    return tables
