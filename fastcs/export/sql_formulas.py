"""A cost formula as SQL that a database works out as NumPy does: in doubles, with NULL for a
missing value, and with no error where a function is undefined.

Only MySQL has a ``min`` and ``max`` that keep a NULL, so elsewhere those repeat their operands, as
do the guards around division, ``log`` and ``sqrt``. SQLite's parser also has a short stack. An
operand that is long or deep is therefore worked out once, in an earlier step of a WITH clause, and
the text grows in proportion to the formula. MariaDB has no such steps within an expression.
"""

from collections import defaultdict
from itertools import count
from math import inf, isnan
from typing import NamedTuple

from fastcs.core.formulas import Operation, Term, columns_of
from fastcs.export import sql_literals as literals
from fastcs.export.sql_dialects import EMBEDDED, MYSQL, POSTGRES, dialect
from fastcs.export.sql_trees import limited

_ARITHMETIC = ("+", "-", "*")
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>"}
_REPEATING = ("/", "log", "sqrt", "min", "max")
_IN_MYSQL = {
    "/": "({0} / NULLIF({1}, 0))",
    "log": "ln(NULLIF(GREATEST({0}, 0), 0))",
    "sqrt": "sqrt({0})",
    "min": "LEAST({all})",
    "max": "GREATEST({all})",
}
_LONGEST_REPEATED = 300  # characters
_DEEPEST = 3  # operations inside one another
_MOST_COMPARED = 8  # operands of one min or max, which compares each pair


class _Sql(NamedTuple):
    text: str  # safe as an operand
    depth: int = 0
    n_steps: int = 0  # of the WITH clause, which must come before it


def term_sql(term: Term) -> str:
    """Safe as an operand. Where it is undefined, SQLite gives NULL, and DuckDB NULL or NaN."""
    writer = _Writer(term)
    result = writer.write(term)
    if not result.n_steps:
        return result.text
    steps = [f"fastcs_step_0 AS (SELECT {', '.join(writer.steps[0])})"]
    for step in range(1, result.n_steps):
        # OFFSET keeps SQLite from putting the operands back in place of their names.
        steps.append(
            f"fastcs_step_{step} AS (SELECT *, {', '.join(writer.steps[step])} "
            f"FROM fastcs_step_{step - 1} LIMIT 1 OFFSET 0)"
        )
    return f"(WITH {', '.join(steps)} SELECT {result.text} FROM fastcs_step_{len(steps) - 1})"


class _Writer:
    """Writes a formula's operations, and collects the operands that it has given names."""

    def __init__(self, formula: Term) -> None:
        taken = {column.lower() for column in columns_of(formula)}
        self._names = (name for i in count() if (name := f"fastcs_part_{i}") not in taken)
        self.steps: dict[int, list[str]] = defaultdict(list)

    def write(self, term: Term) -> _Sql:
        if not isinstance(term, Operation):
            return _Sql(_value_sql(term))
        name, terms = _flattened(term)
        if name in _ARITHMETIC:
            return self._arithmetic(name, *terms)
        is_test = [name == "where" and at % 2 == 0 for at in range(len(terms) - 1)] + [False]
        repeating = _REPEATING if dialect() is EMBEDDED else (*_REPEATING, "exp", "**")
        operands = [
            self._operand(term, is_repeated=name in repeating or tested)
            for term, tested in zip(terms, is_test, strict=True)
        ]
        return _Sql(
            limited([_operation_sql(name, terms, [operand.text for operand in operands])])[0],
            1 + max(operand.depth for operand in operands),
            max(operand.n_steps for operand in operands),
        )

    def _arithmetic(self, sign: str, left: Term, right: Term) -> _Sql:
        """A long sum or product gets one pair of brackets."""
        as_tight = ("*",) if sign == "*" else _ARITHMETIC
        if isinstance(left, Operation) and left.name in as_tight:
            a = self.write(left)
            a = _Sql(a.text[1:-1], a.depth - 1, a.n_steps)
        else:
            a = self._operand(left)
        b = self._operand(right)
        return _Sql(
            f"({a.text} {sign} {b.text})", 1 + max(a.depth, b.depth), max(a.n_steps, b.n_steps)
        )

    def _operand(self, term: Term, *, is_repeated: bool = False) -> _Sql:
        sql = self.write(term)
        is_long = is_repeated and sql.depth > 0 and len(sql.text) > _LONGEST_REPEATED
        if dialect() is MYSQL or (sql.depth <= _DEEPEST and not is_long):
            return sql
        name = next(self._names)
        self.steps[sql.n_steps].append(f"{sql.text} AS {name}")
        return _Sql(name, 0, sql.n_steps + 1)


def _flattened(operation: Operation) -> Operation:
    """Join tiers of ``where`` into (test, value, test, value, …, otherwise), and nested ``min`` or
    ``max`` into one, as far as that stays short.
    """
    name, terms = operation
    if name == "where":
        while isinstance(last := terms[-1], Operation) and last.name == name:
            terms = (*terms[:-1], *last.operands)
    elif name in ("min", "max"):
        joined: list[Term] = []
        for term in terms:
            is_alike = isinstance(term, Operation) and term.name == name
            joined += _flattened(term).operands if is_alike else [term]  # type: ignore[arg-type]
        if len(joined) <= _MOST_COMPARED:
            terms = tuple(joined)
        elif len(terms) > _MOST_COMPARED:
            half = len(terms) // 2
            terms = (Operation(name, terms[:half]), Operation(name, terms[half:]))
    return Operation(name, terms)


def _value_sql(value: float | str) -> str:
    if isinstance(value, str):
        name = literals.identifier(value)
        if dialect() is POSTGRES:  # which casts a BOOLEAN to no double
            text = f"CAST({name} AS TEXT)"
            truths = "WHEN 'true' THEN 1 WHEN 'false' THEN 0"
            return f"CASE {text} {truths} ELSE CAST({text} AS float8) END"
        return dialect().double.format(name)
    if isnan(value):
        return dialect().double.format("NULL")
    size = dialect().infinity if abs(value) == inf else literals.exact(abs(value))
    return f"(-{size})" if value < 0 else size


def _power_sql(base: str, power: str, term: Term) -> str:
    """The servers raise an error where it is undefined."""
    if dialect() is EMBEDDED or (isinstance(term, float) and term >= 0 and term.is_integer()):
        return f"pow({base}, {power})"
    return (
        f"CASE WHEN {base} = 0 AND {power} < 0 THEN {dialect().infinity} "
        f"WHEN {base} >= 0 OR {power} = floor({power}) THEN pow({base}, {power}) END"
    )


def _operation_sql(name: str, terms: tuple[Term, ...], texts: list[str]) -> str:
    """``texts`` is the SQL of the operands ``terms``."""
    infinity = dialect().infinity
    if name == "abs" or (name == "exp" and dialect() is EMBEDDED):
        return f"{name}({texts[0]})"
    if dialect() is MYSQL and name in _IN_MYSQL:
        return _IN_MYSQL[name].format(*texts, all=", ".join(texts))
    if name == "/":  # SQLite would give NULL for a division by 0
        a, b = texts
        if isinstance(terms[1], float) and terms[1]:
            return f"({a} / {b})"
        return f"CASE WHEN {b} = 0 THEN {a} * {infinity} ELSE {a} / {b} END"
    values = [
        text if isinstance(term, float) else dialect().not_nan.format(text)
        for term, text in zip(terms, texts, strict=True)
    ]
    a = values[0]
    if name == "where":
        tiers = (
            f"WHEN {test} IS NULL THEN NULL WHEN {test} <> 0 THEN {value}"
            for test, value in zip(values[:-1:2], texts[1::2], strict=True)
        )
        return f"CASE {' '.join(tiers)} ELSE {texts[-1]} END"
    if name in _COMPARISONS:
        truth = f"{a} {_COMPARISONS[name]} {values[1]}"
        return dialect().double.format(
            dialect().integer.format(truth) if dialect() is POSTGRES else truth
        )
    if name == "**":
        return _power_sql(a, values[1], terms[1])
    if name == "exp":  # the servers raise an error beyond the range of a double
        return f"CASE WHEN {a} > 709 THEN {infinity} WHEN {a} < -708 THEN 0 ELSE exp({a}) END"
    if name == "log":  # SQLite's log is to base 10, and DuckDB raises an error at 0
        return f"CASE WHEN {a} > 0 THEN ln({a}) WHEN {a} = 0 THEN -{infinity} END"
    if name == "sqrt":
        return f"CASE WHEN {a} >= 0 THEN sqrt({a}) END"
    sign = {"min": "<=", "max": ">="}[name]

    def branch(place: int) -> str:
        checks = [f"{values[place]} {sign} {v}" for i, v in enumerate(values) if i != place]
        return f"WHEN {' AND '.join(checks)} THEN {values[place]}"

    return f"CASE {' '.join(map(branch, range(len(values))))} END"
