"""A cost formula as SQL that SQLite and DuckDB both work out as NumPy does: in doubles, with NULL
for a missing value, and with no error where a function is undefined.
"""

from math import inf, isnan

from fastcs.core.formulas import Operation, Term
from fastcs.export import sql_literals as literals
from fastcs.export.sql_trees import chain, limited

INFINITY = "9e999"

_ARITHMETIC = ("+", "-", "*")
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>"}


def term_sql(term: Term) -> str:
    """Safe as an operand. Where it is undefined, SQLite gives NULL, and DuckDB NULL or NaN."""
    if isinstance(term, Operation):
        return limited([_operation_sql(term)])[0]
    if isinstance(term, str):
        return f"CAST({literals.identifier(term)} AS DOUBLE)"
    if isnan(term):
        return "CAST(NULL AS DOUBLE)"
    size = INFINITY if abs(term) == inf else literals.exact(abs(term))
    return f"(-{size})" if term < 0 else size


def _operation_sql(operation: Operation) -> str:
    name, terms = operation
    if name in _ARITHMETIC:
        a, b = map(term_sql, terms)
        # A long sum gets one pair of brackets, since SQLite's parser has a short stack.
        if isinstance(terms[0], Operation) and terms[0].name in _ARITHMETIC[2 * (name == "*") :]:
            a = a[1:-1]
        return f"({a} {name} {b})"
    if name in ("abs", "exp"):
        return f"{name}({term_sql(terms[0])})"
    if name == "/":  # SQLite would give NULL for a division by 0
        a, b = map(term_sql, terms)
        if isinstance(terms[1], float) and terms[1]:
            return f"({a} / {b})"
        return f"CASE WHEN {b} = 0 THEN {a} * {INFINITY} ELSE {a} / {b} END"
    if name == "where":
        a, b = map(term_sql, terms[1:])
        return f"CASE {_comparable(terms[0])} <> 0 WHEN 1 = 1 THEN {a} WHEN 1 = 0 THEN {b} END"
    a, *others = values = list(map(_comparable, terms))
    if name in _COMPARISONS:
        return f"CAST({a} {_COMPARISONS[name]} {others[0]} AS DOUBLE)"
    if name == "**":
        return f"pow({a}, {others[0]})"
    if name == "log":  # SQLite's log is to base 10, and DuckDB raises an error at 0
        return f"CASE WHEN {a} > 0 THEN ln({a}) WHEN {a} = 0 THEN -{INFINITY} END"
    if name == "sqrt":
        return f"CASE WHEN {a} >= 0 THEN sqrt({a}) END"
    sign = {"min": "<=", "max": ">="}[name]  # the engines share no such function

    def branch(place: int) -> str:
        checks = limited(f"{values[place]} {sign} {v}" for i, v in enumerate(values) if i != place)
        return f"WHEN {chain(checks, ' AND ')} THEN {values[place]}"

    return f"CASE {' '.join(limited(map(branch, range(len(values)))))} END"


def _comparable(term: Term) -> str:
    """DuckDB takes NaN for the largest number."""
    return term_sql(term) if isinstance(term, float) else f"NULLIF({term_sql(term)}, 'NaN')"
