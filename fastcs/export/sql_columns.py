"""Conditions on one column of a SQL table, which read its cells as ``predict`` reads a DataFrame's.

Long IN lists are avoided: DuckDB plans each as a join, and SQLite builds each a temporary table.
Each kind of column ``needs`` a type, which the export states.
"""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from math import floor, inf
from string import ascii_letters
from sys import float_info

from fastcs.core.errors import InputError
from fastcs.data.precision import LARGEST
from fastcs.data.schema import Column, Schema
from fastcs.data.times import clock_text
from fastcs.export import sql_literals as literals
from fastcs.export.conditions import Condition, Span, codes_of
from fastcs.export.sql_dialects import EMBEDDED, MYSQL, POSTGRES, dialect
from fastcs.kernels.common.model import LEAF, Tree

_LONGEST_IN_LIST = 2
_OTHER_CASE = str.maketrans(ascii_letters, ascii_letters.swapcase())
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y"), True),
    **dict.fromkeys(("false", "f", "no", "n"), False),
}


class NumberColumn:
    needs = "numbers, as DOUBLE (REAL in SQLite) or integers, not as FLOAT or text"

    def __init__(self, column: Column) -> None:
        self.column = column
        self.name = literals.identifier(column.name)

    def meets(self, condition: Condition) -> str:
        """True or false, and NULL for a missing value."""
        assert isinstance(condition, Span)
        bounds = ((">", condition.low), ("<=", condition.high))
        return " AND ".join(self.compare(sign, bound) for sign, bound in bounds if abs(bound) < inf)

    def part(self, condition: Condition, share: float) -> str:
        """1 or 0, and ``share`` for a missing value."""
        meets = dialect().integer.format(self.meets(condition))
        return f"COALESCE({meets}, {literals.rough(share)})"

    def compare(self, sign: str, bound: float) -> str:
        value = dialect().not_nan.format(dialect().double.format(self.name))
        if bound != LARGEST:  # as which a model reads infinity
            return f"{value} {sign} {literals.exact(self.column.last_at_most(bound))}"
        return f"{value} {sign} {float_info.max if dialect() is MYSQL else dialect().infinity}"


class DurationColumn(NumberColumn):
    needs = "durations, as INTERVAL or as numbers of seconds (pandas writes other units to SQLite)"

    def compare(self, sign: str, bound: float) -> str:
        if dialect() is MYSQL:
            return super().compare(sign, bound)
        if dialect() is POSTGRES:  # both branches must suit either type, as text does
            text, last = f"CAST({self.name} AS TEXT)", _decimal_seconds(_microseconds(bound))
            return (
                f"CASE WHEN CAST(pg_typeof({self.name}) AS TEXT) = 'interval'"
                f" THEN EXTRACT(EPOCH FROM CAST({text} AS INTERVAL)) {sign} {last}"
                f" ELSE CAST({text} AS float8) {sign} {literals.exact(bound)} END"
            )
        return (
            f"CASE WHEN typeof({self.name}) = 'INTERVAL'"
            f" THEN {self.name} {sign} '{_microseconds(bound)} microseconds'"
            f" ELSE {super().compare(sign, bound)} END"
        )


class TimeColumn(NumberColumn):
    needs = "clock times, as TIME or as text of 24 hours such as 8:30 or 17:30:05"

    def compare(self, sign: str, bound: float) -> str:
        """As text, which sorts as time does once the hour has two digits."""
        text, clock = f"CAST({self.name} AS TEXT)", clock_text(_microseconds(bound) / 10**6)
        if dialect() is not EMBEDDED:
            return f"CAST({self.name} AS TIME(6)) {sign} CAST('{clock}' AS TIME(6))"
        last = clock + "00:00:00.000000000"[len(clock) :]
        return (
            f"CASE WHEN {text} LIKE '_:%' THEN '0' || {text} WHEN {text} LIKE '__:%' THEN {text}"
            f" END {sign} '{last}'"
        )


class DateColumn(NumberColumn):
    needs = "dates, as DATE or TIMESTAMP (ISO 8601 text in SQLite)"

    def compare(self, sign: str, bound: float) -> str:
        """DuckDB compares its own types. SQLite has only ISO 8601 text, which sorts as time does
        once it is in UTC and spelt alike; its strftime stops at milliseconds, so the fraction is
        taken from the text. In older versions it also rounds .9995 up to the next second. Each
        engine must also accept the other's branch.
        """
        name, instant = self.name, literals.last_instant(bound)
        if dialect() is POSTGRES:  # in which the session's time zone then plays no part
            last = _decimal_seconds(literals.last_nanosecond(bound) // 1000)
            return f"EXTRACT(EPOCH FROM {name}) {sign} {last}"
        if dialect() is MYSQL:
            return f"CAST({name} AS DATETIME(6)) {sign} CAST({instant} AS DATETIME(6))"
        text = f"CAST({name} AS TEXT)"
        has_offset = f"{text} LIKE '%:%+%' OR {text} LIKE '%:%-%'"
        shifted = f"strftime('%Y-%m-%d %H:%M:%S', {name}) || substr({text}, 20)"
        is_rounded = f"{text} LIKE '%.999%' AND strftime('%S', {name}) <> substr({text}, 18, 2)"
        later = literals.last_instant(bound, later_by=1)
        return (
            f"CASE WHEN typeof({name}) <> 'text' THEN {name} {sign} {instant}"
            f" WHEN {has_offset} THEN {shifted}"
            f" {sign} CASE WHEN {is_rounded} THEN {later} ELSE {instant} END"
            f" ELSE NULLIF(replace(replace({text}, 'T', ' '), 'Z', ''), '') {sign} {instant} END"
        )


class CategoryColumn:
    """Categories are compared as numbers if they all are, and else as text."""

    def __init__(self, column: Column) -> None:
        self.column, self.name = column, literals.identifier(column.name)
        self.is_numeric = all(map(_is_double, column.categories))
        self.value = (dialect().double if self.is_numeric else dialect().exact_text).format(
            self.name
        )
        self.needs = NumberColumn.needs if self.is_numeric else "text, spelt as in the model"
        truths = [_TRUTHS.get(str(value).lower()) for value in column.categories]
        if None not in truths and len(set(truths)) == len(truths):
            self.needs = "booleans, as BOOLEAN, 1 and 0, or text such as yes and no"
            text = dialect().text.format(self.name)
            self.value = f"CASE lower(trim({text})) {self._words(truths)} END"
        elif not self.is_numeric and self._words(truths) and dialect() is EMBEDDED:
            # DuckDB loads yes and no as booleans, where a file lacks the other categories.
            self.value = (
                f"CASE WHEN typeof({self.name}) = 'BOOLEAN'"
                f" THEN CASE {self.value} {self._words(truths)} END ELSE {self.value} END"
            )

    def _words(self, truths: list[bool | None]) -> str:
        """WHEN each spelling of a truth, THEN the one category that means it."""
        spellings = _TRUTHS | {"1": True, "1.0": True, "0": False, "0.0": False}
        return " ".join(
            f"WHEN '{word}' THEN {self.categories[truths.index(truth)]}"
            for word, truth in spellings.items()
            if truths.count(truth) == 1
        )

    def meets(self, condition: Condition) -> str:
        """True, or else false or NULL."""
        listed = [self.categories[code] for code in codes_of(condition, self.column)]
        if len(listed) == 1:
            return f"{self.value} = {listed[0]}"
        if 0 < len(listed) <= _LONGEST_IN_LIST:
            return f"{self.value} IN ({', '.join(listed)})"
        cases = " ".join(f"WHEN {category} THEN 1" for category in listed or ["NULL"])
        return f"CASE {self.value} {cases} END = 1"

    def part(self, condition: Condition, share: float) -> str:
        """1 or 0, and ``share`` for a value that is missing or none of the model's categories."""
        codes = set(codes_of(condition, self.column))
        cases = " ".join(
            f"WHEN {category} THEN {int(code in codes)}"
            for code, category in enumerate(self.categories)
        )
        return f"CASE {self.value} {cases} ELSE {literals.rough(share)} END"

    @cached_property
    def categories(self) -> list[str]:
        written = [
            literals.exact(float(value)) if self.is_numeric else literals.text(str(value))  # type: ignore[arg-type]
            for value in self.column.categories
        ]
        if len(set(written)) < len(written):
            raise InputError(
                f"The column {self.column.name!r} has categories that differ only in type, such as "
                "1 and '1', which SQL cannot tell apart. Give them one type and fit again."
            )
        return written


SqlColumn = NumberColumn | CategoryColumn


def sql_column(column: Column) -> SqlColumn:
    if column.has_categories:
        return CategoryColumn(column)
    if column.duration:
        return DurationColumn(column)
    return {"date": DateColumn, "time": TimeColumn}.get(column.kind, NumberColumn)(column)


def with_column_checks(
    expression: str, schema: Schema, trees: Iterable[Tree], cost_columns: Iterable[str] = ()
) -> str:
    """Complete an expression over ``trees`` and the columns that its costs read.

    Comments say what each column must hold, and the answer is NULL if the table lacks one.
    """
    used = sorted({at for tree in trees for at in tree.column.tolist()} - {LEAF})
    names = defaultdict(list)
    for at in used:
        column = sql_column(schema.columns[at])
        names[column.needs].append(column.name)
    notes = [f"{', '.join(group)} must hold {needs}." for needs, group in names.items()]
    comments = [f"  {literals.comment(note)}" for note in [*notes, "Missing values are NULL."]]
    needed = {*(schema.names[at] for at in used), *cost_columns}
    if not needed:
        return expression
    if dialect() is not EMBEDDED:  # a server refuses a column that the table lacks
        return "\n".join(["(", *comments, f"{expression})"])
    checks = [_is_absent(column) for column in schema.columns if column.name in needed]
    guard = f"  WHEN {literals.chain(checks, ' OR ')} THEN NULL"
    if expression.startswith("CASE\n"):
        return "\n".join(["CASE", *comments, guard, expression.removeprefix("CASE\n")])
    return "\n".join(["CASE", *comments, guard, f"  ELSE {expression}", "END"])


def _is_absent(column: Column) -> str:
    """Whether the database has read the column's quoted name as text.

    SQLite does so where the table has no such column. A real cell may hold its column's name, but
    cannot also equal that name in the other letter case. MySQL reads every quoted name as text, and
    refuses this CAST.
    """
    spellings = dict.fromkeys([column.name, column.name.translate(_OTHER_CASE)])
    if len(spellings) == 1 and column.name in map(str, column.categories or ()):
        return "1 = 0"
    checks = [f"CAST({literals.identifier(s)} AS TEXT) = {literals.text(s)}" for s in spellings]
    return " AND ".join([f"typeof({literals.identifier(column.name)}) = 'text'", *checks])


def _microseconds(seconds: float) -> int:
    """Rounded down, but for what a double has lost of a whole one."""
    return floor(seconds * 10**6 + 0.25)


def _decimal_seconds(microseconds: int) -> str:
    return f"{Decimal(microseconds).scaleb(-6):f}"


def _is_double(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < literals.EXACT_INTEGERS
    return isinstance(value, float) and abs(value) < inf
