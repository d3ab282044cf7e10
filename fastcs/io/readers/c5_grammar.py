"""The grammar that C4.5's and C5.0's files share, and what ``.names`` and ``.costs`` say in it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcs.core.errors import InputError, about, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.data.schema import Column
from fastcs.io.names import repeated
from fastcs.io.source import excerpt

CASE_WEIGHT = "case weight"
_DECLARATION = re.compile(r"[^:]+:\s*+(continuous|ignore|label|discrete \d+|[^,]+,.*)\.?", re.I)
_TOKEN = re.compile(
    r"(?P<text>(?:\\.|\\$|\.(?![\s|]|$)|[^\\.,:|\n])++)|(?P<end>[.,:\n])|\|[^\n]*+", re.MULTILINE
)


class Entry(NamedTuple):
    """One statement of a file: ``name: a, b, c.`` or, without a name, ``a, b, c.``"""

    line: int
    names: list[str]  # the items before a colon
    items: list[str]


@dataclass
class Names:
    target: str = ""
    columns: dict[str, Column] = field(default_factory=dict)  # in the order of a row's fields
    unused: list[str] = field(default_factory=list)


def tokens(text: str, first_line: int = 1) -> Iterator[tuple[int, str, str]]:
    """Yield each item's line, its text, and the comma, colon, period or newline that ends it."""
    line, item = first_line, ""
    for token in _TOKEN.finditer(f"{text}\n"):
        if token["text"]:
            item = token["text"]
        elif token["end"]:
            yield line, re.sub(r"\\(.)", r"\1", item), token["end"]
            line, item = line + (token["end"] == "\n"), ""


def entries(text: str) -> Iterator[Entry]:
    start, names, items = 0, list[str](), list[str]()
    for line, raw, end in tokens(text):
        item = " ".join(raw.split())
        if not item and (end == "\n" or not start):
            continue  # a blank line, or a list that carries on below
        start = start or line
        items += [item] if item else []
        if end == ":" and names:
            raise InputError(
                f"line {line}: a second colon after {names[0]!r}. End each entry with a period, "
                "and write a colon within a name as \\:"
            )
        if end == ":":
            names, items = items, []
        elif end != ",":
            yield Entry(start, names, items)
            start, names, items = 0, [], []
    if start:
        yield Entry(start, names, items)


def schema_in(text: str) -> Names | None:
    """Parse a ``.names`` file. Return None if it is prose, as many in the UCI repository are."""
    try:
        return parse_names(text)
    except InputError:
        if _resembles_schema(text):
            raise
        return None


def _resembles_schema(text: str) -> bool:
    lines = [raw.split("|")[0].strip() for raw in _without_preamble(text).split("\n")]
    lines = list(filter(None, lines))
    if not lines or re.match(r"\d+\.\s+\w+.*:", lines[0]):  # "1. Title: ..."
        return False
    declares = [bool(_DECLARATION.fullmatch(line)) for line in lines]
    return 2 * sum(declares) >= len(lines) or any(declares[1:3])


def _without_preamble(text: str) -> str:
    """Blank the comment lines, starting with a semicolon, that open some UCI files."""
    preamble = re.match(r"(?:[ \t]*+(?:[;|][^\n]*+)?+\n)*+", text)
    assert preamble
    return "\n" * preamble[0].count("\n") + text[preamble.end() :]


def parse_names(text: str) -> Names:
    first, *declarations = list(entries(_without_preamble(text))) or [Entry(1, [], [])]
    if first.names or not first.items:
        raise InputError(
            f"line {first.line}: it must open with the classes or with the target's name. "
            "A numeric target cut at thresholds is not read."
        )
    check_limit("attributes", len(declarations), MAX_COLUMNS, "Select attributes first.")
    names = Names()
    for entry in declarations:
        with about(f"line {entry.line}"):
            _declare(names, entry)
    if len(first.items) > 1:
        names.target = "class"
        while names.target in names.columns:
            names.target += "_"
        with about(f"line {first.line}"):
            names.columns[names.target] = Column(names.target, "category", _distinct(first.items))
    elif first.items[0] in names.columns:
        names.target = first.items[0]
    else:
        raise InputError(f"line {first.line}: the target {first.items[0]!r} is not declared below.")
    return names


def _declare(names: Names, entry: Entry) -> None:
    if len(entry.names) != 1 or not entry.items:
        found = excerpt(", ".join(entry.names + entry.items))
        raise InputError(
            f"{found} is not of the form 'name: type.' Within a name or a value, write a comma, "
            "colon, bar or period with a backslash before it."
        )
    name = entry.names[0]
    if name in ("attributes excluded", "attributes included"):
        if unknown := [item for item in entry.items if item not in names.columns]:
            raise InputError(f"{name} has {listing(unknown)}, which is not declared above.")
        listed, excludes = set(entry.items), name.endswith("excluded")
        names.unused += [other for other in names.columns if (other in listed) == excludes]
    elif name in names.columns:
        raise InputError(f"the attribute {name!r} is declared twice.")
    else:
        names.columns[name] = _column(name, entry.items)
        if len(entry.items) == 1 and entry.items[0].lower() in ("ignore", "label"):
            names.unused.append(name)


def _column(name: str, items: list[str]) -> Column:
    kind = items[0].lower()
    if kind.startswith("="):
        if len(items) == 1 or kind.startswith("= "):
            raise InputError(f"{name!r} is defined by a formula (:=). Add it as a column instead.")
    elif kind.startswith("[ordered]"):
        values = [items[0][len("[ordered]") :].strip(), *items[1:]]
        return Column(name, "ordered", _distinct(list(filter(None, values))))
    if len(items) > 1:
        return Column(name, "category", _distinct(items))
    if kind == "continuous":
        return Column(name)
    if kind in ("date", "timestamp"):
        return Column(name, "date")
    if kind == "time":
        return Column(name, "time")
    if kind in ("ignore", "label") or re.fullmatch(r"discrete \d+", kind):
        return Column(name, "category")
    raise InputError(
        f"{name!r} has the type {excerpt(items[0])}. fastcs reads continuous, date, time, "
        "timestamp, discrete N, ignore, label, and lists of two values or more."
    )


def _distinct(values: list[str]) -> tuple[str, ...]:
    if twice := repeated(values):
        raise InputError(f"the value {listing(twice)} is listed twice.")
    return tuple(values)


def parse_costs(text: str) -> dict[tuple[str, str], float]:
    """Return costs by (true, predicted) class. The file gives the predicted class first."""
    costs = {}
    for entry in entries(text):
        try:
            (predicted, true), (cost,) = entry.names, map(float, entry.items)
        except ValueError:
            raise InputError(f"line {entry.line}: write 'predicted, true: cost'.") from None
        if not 0 <= cost < math.inf:
            raise InputError(f"line {entry.line}: a cost must be 0 or more, not {cost:g}.")
        if true != predicted:
            costs[true, predicted] = cost
    return costs
