"""The cheapest class or action under formulas, as SQL over any model's class probabilities."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import ROUNDING
from fastcs.core.formulas import Operation, Term
from fastcs.data.schema import Schema
from fastcs.export import sql_literals as literals
from fastcs.export.sql_dialects import MYSQL, dialect
from fastcs.export.sql_formulas import term_sql
from fastcs.export.sql_literals import chain
from fastcs.export.sql_trees import check_names, limited
from fastcs.kernels.common.arrays import Floats


def count_comparisons(costs: CostTable) -> int:
    """How often ``row_decision_sql`` repeats each of its ``shares``, at most."""
    n_decisions = costs.numbers.shape[1]
    return n_decisions * (n_decisions - 1) // 2


def row_decision_sql(
    costs: CostTable,
    shares: list[str],
    schema: Schema,
    first: Iterable[str] = (),
    prices: Floats | None = None,
) -> str:
    """``shares`` are in proportion to the probabilities. ``first`` are branches that overrule them.
    ``prices`` are added to the decisions' costs.

    A decision that fails is not the cheapest, so the later ones need not be compared with it.
    """
    labels = _labels(costs)
    prices = np.zeros(len(labels)) if prices is None else prices
    *codes, last = np.flatnonzero(np.isfinite(prices)).tolist()

    def costs_no_more(candidate: int, other: int) -> str:
        surcharge = float(prices[candidate] - prices[other])
        extras = (_extra(costs, true, candidate, other, surcharge) for true in range(len(shares)))
        terms = [f"{share} * {extra}" for share, extra in zip(shares, extras, strict=True) if extra]
        return f"{chain(terms, ' + ') or 0} <= 0"

    def branches() -> Iterator[str]:
        for place, code in enumerate(codes):
            checks = limited(costs_no_more(code, other) for other in [*codes[place + 1 :], last])
            yield f"WHEN {chain(checks, ' AND ')} THEN {labels[code]}"

    lines = [*_unpriced(costs, schema), *first, *limited(branches())]
    if not lines:
        return labels[last]
    return "\n".join(
        limited(["CASE", *(f"  {line}" for line in lines), f"  ELSE {labels[last]}", "END"])
    )


def matches_sql(costs: CostTable, matrix: Floats) -> str:
    """Whether a row's formulas come to the cells of ``matrix``."""
    values = {formula: float(matrix[cell]) for cell, formula in costs.formula_cells.items()}
    return chain([f"{term_sql(f.term)} = {term_sql(v)}" for f, v in values.items()], " AND ")


def _unpriced(costs: CostTable, schema: Schema) -> list[str]:
    """A query cannot raise the error that ``decide`` would, so such a row gets no decision."""
    if not costs.formulas:
        return []
    names = costs.columns
    check_names(schema, {at for at, name in enumerate(schema.names) if name in names})
    note = (
        f"Costs are worked out from the numbers in {', '.join(map(literals.identifier, names))}. "
        "The answer is NULL where one is missing or infinite."
    )
    is_finite = "IS NOT NULL" if dialect() is MYSQL else f"< {dialect().infinity}"
    finite = limited(f"abs({term_sql(formula.term)}) {is_finite}" for formula in costs.formulas)
    return [literals.comment(note), f"WHEN NOT COALESCE({chain(finite, ' AND ')}, 1 = 0) THEN NULL"]


def _extra(costs: CostTable, true: int, candidate: int, other: int, surcharge: float) -> str:
    """What ``candidate`` costs beyond ``other``, less a tie's rounding error. Empty for 0."""
    a, b = _cell(costs, true, candidate), _cell(costs, true, other)
    if surcharge:
        a = a + surcharge if isinstance(a, float) else Operation("+", (a, surcharge))
    if a == b:
        return ""
    if isinstance(a, float) and isinstance(b, float):
        return f"({literals.rough(a - b - ROUNDING * abs(a - b))})"
    extra = term_sql(a if b == 0 else Operation("-", (a, b)))
    return f"({extra} - {ROUNDING} * abs({extra}))"


def _cell(costs: CostTable, true: int, decision: int) -> Term:
    formula = costs.formula_cells.get((true, decision))
    return float(costs.numbers[true, decision]) if formula is None else formula.term


def _labels(costs: CostTable) -> list[str]:
    """A column has one type, so classes that are numbers are text beside an action that is."""
    decisions = [*costs.classes, *costs.actions]
    if any(isinstance(name, str) for name in decisions):
        return [literals.text(str(name)) for name in decisions]
    return list(map(literals.label, decisions))
