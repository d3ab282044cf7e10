"""Text cells as numbers: either decimal mark, grouped thousands, currencies and percentages."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import listing
from fastcs.io.columns.cells import Cells, factorize, matches, per_cell
from fastcs.io.source import Mask, excerpt
from fastcs.kernels.common.arrays import Floats, Ints

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_PARTS = (
    r"^(?P<sign>[-+]?)(?P<currency>\p{Sc}?) ?(?P<late_sign>-?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.,])?{_EXPONENT}|(?i:inf(?:inity)?))"
    r"(?P<unit> ?[%\p{Sc}]| [A-Za-zµμ°][A-Za-z/]*\d?|)$"
)
_SAMPLE = 200


def _grammar(mark: str) -> str:
    group = "[,' ]" if mark == "." else "[.' ]"
    # Groups of two before the last are the Indian way: 12,34,567.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    return rf"^[-+]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}|(?i:inf(?:inity)?))$"


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}


def parse_numbers(cells: Cells, *, required: bool) -> Floats | None:
    """The column's numbers. None if it holds something else, unless they are ``required``."""
    if cells.stores_numbers:
        values: Floats | None = _stored(cells.values)
    else:
        values = _plain(cells)
        if values is None:
            values = _formatted(cells, required)
    if values is None:
        return None
    for mark in cells.source.options.missing:
        with suppress(ValueError):  # so that -999 stands for -999.0 too
            values = np.where(values == float(mark), np.nan, values)
    if (infinite := np.isinf(values)).any():
        raise cells.error(infinite, "is infinite. Correct it, or name it with --missing.")
    return values


def _stored(values: Any) -> Floats:
    if pa.types.is_duration(values.type):
        return np.asarray(values) / np.timedelta64(1, "s")
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string())  # the nearest float, as from a CSV file
    return np.asarray(values.cast(pa.float64(), safe=False))


def _plain(cells: Cells) -> Floats | None:
    """The fast path, for numbers as programs write them."""
    text, decimal = cells.quantities, cells.source.number_format
    mark, other = (",", ".") if _contains(text[:_SAMPLE], ",") else (".", ",")
    if mark == "," and _contains(text, "."):
        return None
    try:
        _cast(text[:_SAMPLE], mark)  # first, since a cast that fails is slow
        values = _cast(text, mark)
    except pa.ArrowInvalid:
        return None
    if decimal.given == mark or not _contains(text, mark):
        return values
    if decimal.given or all(
        matches(part.drop_null(), _GRAMMARS[other]).all() for part in (text[:_SAMPLE], text)
    ):
        return None  # these marks may group thousands
    decimal.seen.add(mark)
    return values


def _contains(text: Any, part: str) -> bool:
    return bool(pc.any(pc.match_substring(text, part)).as_py())


def _cast(text: Any, mark: str) -> Floats:
    text = text if mark == "." else pc.replace_substring(text, mark, ".")
    return np.asarray(text.cast(pa.float64()))


def _formatted(cells: Cells, required: bool) -> Floats | None:
    found, codes = factorize(cells.quantities)
    if not required and not matches(found, r"[\d０-９]").any():
        return None
    text = pc.replace_substring_regex(pc.utf8_normalize(found, "NFKC"), "[−–]", "-")
    text = pc.replace_substring(text, "’", "'")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")  # as in accounts
    if required:
        for word, number in (("true", "1"), ("false", "0")):
            text = pc.replace_substring_regex(text, f"(?i)^{word}$", number)
    parts = pc.extract_regex(text, _PARTS)
    sign, currency, late_sign, digits, unit = (part.fill_null("") for part in parts.flatten())
    units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(currency, unit, ""))
    fits = {mark: matches(digits, grammar) for mark, grammar in _GRAMMARS.items()}
    is_number = fits["."] | fits[","]
    if len(pc.unique(units)) > 1:  # a word is a unit only if every cell has it
        is_number &= ~matches(units, "[A-Za-zμ°]")
    if not cells.holds("number", is_number, codes, required=required):
        return None
    mark = _decimal_mark(cells, fits, matches(digits, "[.,]"), codes)
    digits = pc.replace_substring_regex(digits, "[,' ]" if mark == "." else "[.' ]", "")
    digits = pc.replace_substring(digits, ",", ".")
    if _unit(cells, units, codes) == "%":
        # By the exponent, which gives the very float that 0.07 does; 7 / 100 may not.
        digits = pc.replace_substring_regex(digits, r"^([\d.]+)$", r"\1e-2")
    values = np.asarray(digits.cast(pa.float64()))
    is_negative = matches(sign, "-") | matches(late_sign, "-")
    return per_cell(np.where(is_negative, -values, values), codes, np.nan)


def _decimal_mark(cells: Cells, fits: dict[str, Mask], has_mark: Mask, codes: Ints) -> str:
    decimal = cells.source.number_format
    possible = [mark for mark in decimal.given or ".," if fits[mark].all()]
    if not possible:
        if decimal.given:
            invalid = per_cell(~fits[decimal.given], codes, False)
            raise cells.error(invalid, f"is not a number with --decimal '{decimal.given}'.")
        commas, points = (per_cell(~fits[mark], codes, False) for mark in ".,")
        rare, usual = sorted((commas, points), key=np.sum)
        other = excerpt(cells.text[int(usual.argmax())])
        raise cells.error(rare, f"has another decimal mark than {other}. Write them all alike.")
    if decimal.given or not has_mark.any():
        return possible[0]
    mark: str | None = possible[0]
    if len(possible) == 1:
        decimal.seen.add(possible[0])
    else:
        has_commas = matches(cells.quantities, ",").any()
        mark = cells.resolve(decimal, None if has_commas else cells.source.usual_decimal)
        if mark and not decimal.seen and cells.source.may_group_with_points:
            cells.source.note(
                "Numbers such as 1.234 are read with a decimal point. If it groups thousands, "
                "pass --decimal ,"
            )
    if mark is None:
        raise cells.error(
            per_cell(has_mark, codes, False),
            "may have a decimal mark or grouped thousands. Pass --decimal . or --decimal ,",
        )
    return mark


def _unit(cells: Cells, units: Any, codes: Ints) -> str:
    found = pc.unique(units).to_pylist()
    written = [unit for unit in found if unit]
    if len(written) > 1 or (written == ["%"] and len(found) > 1):
        cell_units = per_cell(np.asarray(units), codes, None)
        first = cell_units[(codes >= 0).argmax()]
        raise cells.error(
            (cell_units != first) & (codes >= 0),
            f"has another unit than the cells above it ({listing(found)}). Write them all alike, "
            "or read the column as categories with --categorical.",
        )
    if written == ["%"]:
        cells.source.note(f"{cells.name!r} holds percentages: 5% is read as 0.05.")
    elif written:
        cells.source.note(f"{cells.name!r} is read as numbers, without the unit {written[0]!r}.")
    return "".join(written)
