"""Costs as they were understood: the table, and what each formula comes to."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from rich.cells import cell_len

from fastcs.core.cost_table import CostTable
from fastcs.core.limits import MAX_FORMULA_CHARACTERS
from fastcs.kernels.common.arrays import Floats
from fastcs.report.tables.plain import aligned, matrix_lines
from fastcs.report.text import number, shorten

_MOST_DECISIONS = 8
_MOST_LINES = 12
_WIDTH = 100


def cost_lines(costs: CostTable, ranges: Floats | None = None) -> list[str]:
    """``ranges`` is from `CostTable.ranges`, where there are rows."""
    if costs.is_plain:
        return matrix_lines("Costs", costs.to_frame())
    lines = aligned(cost_rows(costs))
    if cell_len(lines[0]) > _WIDTH:
        lines = aligned(_listed_rows(costs), left=(0, 1))
    if costs.formulas and ranges is not None:
        lines += aligned(formula_rows(costs, ranges))
    return lines


def cost_rows(costs: CostTable, names: Sequence[object] = ()) -> list[list[str]]:
    """The header, and a row for each true class. ``names`` are the user's for the decisions."""
    if len(costs.decisions) > _MOST_DECISIONS:
        return _listed_rows(costs)
    verb = "decided" if costs.actions or names else "predicted"
    across = range(len(costs.decisions))
    rows = [
        [f"  true {shorten(label, 30)}", *(_cell(costs, true, code) for code in across)]
        for true, label in enumerate(costs.classes)
    ]
    return [["Costs", *(f"{verb} {shorten(name, 30)}" for name in names or costs.decisions)], *rows]


def formula_rows(costs: CostTable, ranges: Floats) -> list[list[str]]:
    rows = [
        [f"  {shorten(formula.text)}", *map(number, extremes)]
        for formula, extremes in zip(costs.formulas, ranges, strict=True)
    ]
    return [["Formula", "smallest", "mean", "largest"], *rows]


def _cell(costs: CostTable, true: int, decision: int) -> str:
    if formula := costs.formula_cells.get((true, decision)):
        return shorten(formula.text, MAX_FORMULA_CHARACTERS)
    return f"{costs.numbers[true, decision]:,.10g}"


def _listed_rows(costs: CostTable) -> list[list[str]]:
    """For a table too large to show: actions of one price, formulas, then the largest costs."""
    names, n_classes = [shorten(name, 30) for name in costs.decisions], len(costs.classes)
    prices = {
        code: {_cell(costs, true, code) for true in range(n_classes)}
        for code in range(n_classes, len(names))
    }
    flat = {code: min(amounts) for code, amounts in prices.items() if len(amounts) == 1}
    largest = np.argsort(-costs.numbers, axis=None, kind="stable")
    numeric = (divmod(at, len(names)) for at in largest if costs.numbers.flat[at])
    cells: dict[tuple[int, str], list[str]] = {}  # the decisions of one true class and cost
    for true, decision in chain(costs.formula_cells, numeric):
        if decision not in flat:
            cells.setdefault((true, _cell(costs, true, decision)), []).append(names[decision])
    rows = [[f"  any class, decided {names[code]}", price] for code, price in flat.items()]
    rows += [
        [
            f"  true {names[true]}, decided {first}" + (f" or {len(more):,} more" if more else ""),
            cost,
        ]
        for (true, cost), (first, *more) in cells.items()
    ]
    cut = [[f"  and {len(rows) - _MOST_LINES:,} more", ""]] if len(rows) > _MOST_LINES else []
    return [["Costs", ""], *rows[:_MOST_LINES], *cut]
