"""An evaluation in sentences and tables, for the terminal and the page alike."""

import textwrap
from collections.abc import Hashable

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.bootstrap import CONSTANT, COST_BLIND, MODEL, N_RESAMPLES
from fastcs.analysis.evaluation.measures import Measures
from fastcs.report.costs import cost_rows, formula_rows
from fastcs.report.tables.plain import aligned
from fastcs.report.tables.text_table import Entry, Section, TextTable
from fastcs.report.text import ABSENT, counted, number, percent, shorten

Rows = list[list[str]]  # the first is the header

_WIDTH = 88
_MOST_CLASSES = 8
_MOST_CELLS = 10


def evaluation_lines(measures: Measures) -> list[str]:
    lines = [f"Cost per row, on {_size(measures)}", *aligned(_summary_rows(measures))]
    for paragraph in (" ".join(findings(measures)), *caveats(measures)):
        lines += ["", *textwrap.wrap(paragraph, _WIDTH, break_on_hyphens=False)]
    for rows in (*_confusion_rows(measures), *_capacity_rows(measures)):
        lines += ["", *aligned(rows)]
    return lines


def evaluation_tables(measures: Measures) -> dict[str, list[TextTable]]:
    """By the section of the page."""
    costs = [cost_rows(measures.costs)]
    if measures.costs.formulas:
        costs.append(formula_rows(measures.costs, measures.formula_ranges))
    sections = {
        "savings": [_summary_rows(measures)],
        "confusion": _confusion_rows(measures),
        "capacity": _capacity_rows(measures),
        "costs": costs,
    }
    return {name: list(map(_text_table, tables)) for name, tables in sections.items()}


def protocol(measures: Measures) -> str:
    units = "groups" if measures.has_groups else "rows"
    return (
        f"{measures.model} on {_size(measures)}. Intervals are from {N_RESAMPLES:,} bootstrap "
        f"resamples of the {units}, and take the fitted model and its decisions as given."
    )


def names(measures: Measures) -> dict[str, str]:
    """What the rows of the summary are called."""
    return {
        MODEL: "the model",
        COST_BLIND: "cost-blind: the likeliest class",
        CONSTANT: f"best constant: always {_quoted(measures.constant)}",
    }


def findings(measures: Measures) -> list[str]:
    model, blind, constant = (row for _, row in measures.summary.iterrows())
    always = f"always answering {_quoted(measures.constant)}"
    saved = constant["total_cost"] - model["total_cost"]
    if saved <= 1e-9 * abs(constant["total_cost"]):
        sentences = [f"The model does not pay here: {always} costs no more."]
    else:
        doubt = "" if model["saved_low"] > 0 else ", but that may be chance"
        sentences = [f"On these rows the model saves {number(saved)} against {always}{doubt}."]
    if gain := blind["total_cost"] - model["total_cost"]:
        side = "more" if gain > 0 else "less"
        sentences.append(f"Taking the likeliest class would cost {number(abs(gain))} {side}.")
    for name, curve in measures.curves.items():
        n_wanted = curve["rows"][curve["wanted"]].max()
        if n_wanted > measures.limits.get(name, n_wanted):
            sentences.append(
                f"{_quoted(name)} is limited to {counted(measures.limits[name], 'row')}, and would "
                f"be the cheapest decision for {n_wanted:,}."
            )
    return sentences


def caveats(measures: Measures) -> list[str]:
    sentences = []
    if not measures.has_savings:
        sentences.append(
            "The best constant answer costs nothing or earns money, so savings are given as an "
            "amount per row, and not as a share."
        )
    if measures.limits.get(measures.constant, measures.n_rows) < measures.n_rows:
        sentences.append("The capacity allows no constant answer, so this one would break it.")
    if measures.allows_for_noise:
        sentences.append(
            "The model allows for wrong labels, but these figures take the labels as true. Where "
            "they are wrong, it is charged for being right, and looks too sure of itself."
        )
    return sentences


def _size(measures: Measures) -> str:
    return counted(measures.n_rows, "weighted row" if measures.has_weights else "row")


def _quoted(name: Hashable) -> str:
    return repr(shorten(name, 30)) if isinstance(name, str) else shorten(name, 30)


def _saving(measures: Measures, row: pd.Series, end: str = "") -> str:
    if measures.has_savings:
        return percent(row[f"savings{end}"])
    return number(row[f"saved{end}"], measures.summary["saved"].abs().max())


def _summary_rows(measures: Measures) -> Rows:
    summary = measures.summary
    scale = abs(summary["cost"][MODEL]) or summary["cost"].abs().max()
    rows = [["decisions", "cost", "95% interval", "saves", "95% interval"]]
    for name, title in names(measures).items():
        row = summary.loc[name]
        cost, *costs = (number(row[f"cost{end}"], scale) for end in ("", "_low", "_high"))
        saving, *savings = (_saving(measures, row, end) for end in ("", "_low", "_high"))
        saves = ["", ""] if name == CONSTANT else [saving, _span(*savings)]
        rows.append([title, cost, _span(*costs), *saves])
    return rows


def _span(low: str, high: str) -> str:
    return ABSENT if low == ABSENT else f"{low} to {high}"


def _confusion_rows(measures: Measures) -> list[Rows]:
    counts, costs = measures.confusion.to_numpy(), measures.confusion_costs.to_numpy()
    down = [f"  true {shorten(label, 30)}" for label in measures.confusion.index]
    across = [f"decided {shorten(name, 30)}" for name in measures.confusion.columns]
    scale = np.abs(costs).max()
    if len(across) > _MOST_CLASSES:
        largest = np.argsort(-costs, axis=None, kind="stable")[:_MOST_CELLS]
        cells = [divmod(at, len(across)) for at in largest if counts.flat[at]]
        rows = [
            [f"{down[t]}, {across[d]}", f"{counts[t, d]:,.0f}", number(costs[t, d], scale)]
            for t, d in cells
        ]
        return [[["The costliest cells", "rows", "cost"], *rows]]
    n_rows = [[down[t], *(f"{n:,.0f}" for n in row)] for t, row in enumerate(counts)]
    totals = [[down[t], *(number(cost, scale) for cost in row)] for t, row in enumerate(costs)]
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
                number(curve["cost"][count] * weight, scale),
                _saving(measures, curve.loc[count]),
            ]
            for count in sorted(counts)
        ]
        alone = ", with no other limit" if len(measures.limits) > 1 else ""
        header = [f"Capacity of {_quoted(name)}{alone}", "share", "total cost", "saves"]
        tables.append([header, *rows])
    return tables


def _text_table(rows: Rows) -> TextTable:
    header, *body = rows
    entries = [[Entry(cell.strip()) for cell in row] for row in body]
    return TextTable(header[0], header, [Section("", entries)])
