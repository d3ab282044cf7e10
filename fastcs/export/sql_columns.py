"""Conditions on one column of a SQL table, which read its cells as ``predict`` reads a DataFrame's.

Long IN lists are avoided: DuckDB plans each as a join, and SQLite builds each a temporary table.
"""

from functools import cached_property
from math import inf

from fastcs.core.errors import InputError
from fastcs.data.schema import Column
from fastcs.export import sql_literals as literals
from fastcs.export.conditions import Condition, Span, codes_of

_LONGEST_IN_LIST = 2


class NumberColumn:
    def __init__(self, column: Column) -> None:
        self.name = literals.identifier(column.name)

    def meets(self, condition: Condition) -> str:
        """True or false, and NULL for a missing value."""
        assert isinstance(condition, Span)
        bounds = ((">", condition.low), ("<=", condition.high))
        return " AND ".join(self.compare(sign, bound) for sign, bound in bounds if abs(bound) < inf)

    def part(self, condition: Condition, share: float) -> str:
        """1 or 0, and ``share`` for a missing value."""
        return f"COALESCE(CAST({self.meets(condition)} AS INTEGER), {literals.rough(share)})"

    def compare(self, sign: str, bound: float) -> str:
        return f"{_as_double(self.name)} {sign} {literals.exact(bound)}"


class DateColumn(NumberColumn):
    def compare(self, sign: str, bound: float) -> str:
        """DuckDB compares its own types. SQLite has only ISO 8601 text, which sorts as time does
        once it is in UTC and spelt alike; its strftime stops at milliseconds, so the fraction is
        taken from the text. In older versions it also rounds .9995 up to the next second. Each
        engine must also accept the other's branch.
        """
        name, instant = self.name, literals.last_instant(bound)
        text = f"CAST({name} AS TEXT)"
        has_offset = f"{text} LIKE '%:%+%' OR {text} LIKE '%:%-%'"
        shifted = f"strftime('%Y-%m-%d %H:%M:%S', {name}) || substr({text}, 20)"
        is_rounded = f"{text} LIKE '%.999%' AND strftime('%S', {name}) <> substr({text}, 18, 2)"
        later = literals.last_instant(bound, later_by=1)
        return (
            f"CASE WHEN typeof({name}) <> 'text' THEN {name} {sign} {instant}"
            f" WHEN {has_offset} THEN {shifted}"
            f" {sign} CASE WHEN {is_rounded} THEN {later} ELSE {instant} END"
            f" ELSE replace(replace({text}, 'T', ' '), 'Z', '') {sign} {instant} END"
        )


class CategoryColumn:
    """Categories are compared as numbers if they all are, booleans included, and else as text."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.is_numeric = all(map(_is_double, column.categories))
        name = literals.identifier(column.name)
        self.value = f"CAST({name} AS {'DOUBLE' if self.is_numeric else 'TEXT'})"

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
    return DateColumn(column) if column.kind == "date" else NumberColumn(column)


def _as_double(name: str) -> str:
    # DuckDB keeps NaN apart from NULL, and takes it for the largest number.
    return f"NULLIF(CAST({name} AS DOUBLE), 'NaN')"


def _is_double(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < literals.EXACT_INTEGERS
    return isinstance(value, float) and abs(value) < inf
