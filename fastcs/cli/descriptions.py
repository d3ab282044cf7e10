"""A fitted model in words."""

from typing import Any

import numpy as np

from fastcs.cli.monotone import direction_lines
from fastcs.core.wording import option
from fastcs.data.schema import Schema
from fastcs.policy.policy import Policy
from fastcs.report.costs import cost_lines
from fastcs.report.noise import noise_lines
from fastcs.report.tables.plain import aligned, matrix_lines
from fastcs.report.text import counted, level, number, shorten

_MOST_COLUMNS = 30


def description(model: Any) -> list[str]:
    lines = [f"{model._describe().capitalize()} ({type(model).__name__})", ""]
    lines += cost_lines(model.cost_table_)
    whole, file_format = model, getattr(model, "file_format_", {})
    if isinstance(model, Policy):
        lines, model = [*lines, *policy_lines(model)], model._model
    if (noise := getattr(model, "noise_estimate_", None)) is not None:
        lines += ["", *noise_lines(noise, model.classes_)]
    elif hasattr(model, "noise_rates_"):
        lines += ["", *matrix_lines("Label noise", model.noise_rates_, ".1%")]
    if monotone := getattr(getattr(model, "estimator", None) or model, "monotone", None):
        lines += ["", *direction_lines(monotone, model.schema_.names, model.classes_)]
    if flags := [option(name, value) for name, value in file_format.items() if name != "kind"]:
        lines += ["", f"Its file was read with {' '.join(flags)}; predict remembers that."]
    return [*lines, "", *_column_lines(whole.schema_, getattr(model, "feature_importances_", None))]


def policy_lines(policy: Policy) -> list[str]:
    """Its capacity, with any cut-offs."""
    rows = [["Capacity", "at most", "cut-off: the least gain per row"]]
    for name, most in (policy.capacity or {}).items():
        limit = level(most) if isinstance(most, float) and most <= 1 else counted(int(most), "row")
        price = getattr(policy, "cutoffs_", {}).get(name, np.nan)
        rows.append([f"  {shorten(name, 30)}", limit, number(price)])
    return aligned(rows) if rows[1:] else []


def _column_lines(schema: Schema, importances: Any) -> list[str]:
    """The columns that a file must have, the most important first where that is known."""
    columns = schema.columns
    if importances is not None:  # the columns that only costs read come last, and have none
        importances = np.pad(importances, (0, len(columns) - len(importances)))
    order = range(len(columns)) if importances is None else np.argsort(-importances, kind="stable")
    rows = [["Columns", "type", "" if importances is None else "importance"]]
    for i in order[:_MOST_COLUMNS]:
        column = columns[i]
        kind = f"{len(column.categories):,} categories" if column.has_categories else column.kind
        share = "" if importances is None else f"{importances[i]:.1%}"
        rows.append([f"  {shorten(column.name, 40)}", kind, share])
    lines = aligned(rows, left=(0, 1))
    if len(columns) > _MOST_COLUMNS:
        lines.append(f"  and {len(columns) - _MOST_COLUMNS:,} more")
    return lines
