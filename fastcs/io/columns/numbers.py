"""Text cells as numbers: either decimal mark, grouped thousands, currencies and percentages."""

from contextlib import suppress
from copy import copy
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import listing
from fastcs.core.wording import option
from fastcs.io.columns.cells import Cells, factorize, matches, per_cell
from fastcs.io.source import BLOCK_CELLS, Block, Mask, Source, excerpt, mask_of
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
    """Parse a column of numbers. Any other gives None, or an error if numbers are ``required``.

    Stored float32 stays float32, so that a model compares it with float64 in the lower precision.
    """
    if cells.stores_numbers or (required and pa.types.is_time(cells.values.type)):
        values: Floats | None = _stored(cells.values)
    elif cells.position in cells.source.numbers_among_text:
        values = _mixed(cells, required)
    else:
        values = _from_text(cells, required)
    if values is None:
        return None
    if cells.source.value_labels.get(cells.name):  # or the option `missing` may name a code's label
        values = np.where(mask_of(cells.text.is_valid()), values, np.nan)
    return _without_missing_values(cells.source, values)


def _from_text(cells: Cells, required: bool) -> Floats | None:
    values = _plain(cells)
    return _formatted(cells, required) if values is None else values


def _mixed(cells: Cells, required: bool) -> Floats | None:
    """Parse a workbook's column of numbers and text. Only the text shows a decimal mark."""
    stored = cells.source.numbers_among_text[cells.position].reindex(cells.lines).to_numpy()
    is_stored = ~np.isnan(stored) & mask_of(cells.quantities.is_valid())
    typed = copy(cells)
    typed.quantities = pc.if_else(is_stored, "0", cells.quantities)
    values = _from_text(typed, required)
    return None if values is None else np.where(is_stored, stored, values)


def _without_missing_values(source: Source, values: Floats) -> Floats:
    for mark in source.options.missing:
        with suppress(ValueError):  # so that -999 stands for -999.0 too
            values = np.where(values == float(mark), np.nan, values)
    return values


def plain_columns(source: Source, block: Block, positions: list[int]) -> dict[int, Floats]:
    """Parse together those columns at ``positions`` that hold only short, unformatted numbers.

    This is the fast path for a wide file, where a call per column costs more than its cells do.
    """
    n_rows, found = len(block.lines), dict[int, Floats]()
    positions = [i for i in positions if block.columns[i].type == pa.string()]
    positions = [i for i in positions if i not in source.numbers_among_text]
    step = BLOCK_CELLS // n_rows
    for part in (positions[at : at + step] for at in range(0, len(positions), step)):
        pieces = [piece for i in part for piece in _pieces(block.columns[i])]
        cells = Cells(source, block, part[0])
        cells.values, cells.declared = pa.concat_arrays(pieces), None
        text = cells.quantities
        mark = source.number_format.given or ("," if _contains(text[::n_rows], ",") else ".")
        short = rf"^-?(0|[1-9]\d{{0,14}})([{mark}]\d+)?{_EXPONENT}$"
        fits = np.asarray(pc.match_substring_regex(text, short).fill_null(True))
        is_plain = np.asarray(fits.reshape(-1, n_rows).all(axis=1))
        text = text.filter(is_plain.repeat(n_rows))
        values = _without_missing_values(source, _cast(text, mark)).reshape(-1, n_rows)
        if not source.number_format.given and _contains(text, mark):
            if _may_group(text, mark):
                continue
            source.number_format.seen.add(mark)
        found |= dict(zip(compress(part, is_plain), values, strict=True))
    return found


def _pieces(values: Any) -> list[Any]:
    return values.chunks if isinstance(values, pa.ChunkedArray) else [values]


def are_long_codes(cells: Cells, numbers: Floats) -> bool:
    """Whether whole numbers that differ, such as those of accounts, have become one float."""
    is_long = np.abs(numbers) >= 2.0**53
    if not is_long.any() or pa.types.is_floating(cells.values.type):
        return False
    texts = pc.replace_substring_regex(cells.text.filter(is_long), r"^\+|[.,]0*$", "")
    is_whole = matches(texts, r"^-?[\d ]+$")
    return pc.count_distinct(texts.filter(is_whole)).as_py() > len(set(numbers[is_long][is_whole]))


def _stored(values: Any) -> Floats:
    if pa.types.is_time(values.type):  # durations of under a day are stored like clock times
        return np.asarray(values.cast(pa.time64("ns")).cast(pa.int64())) / 1e9
    if values.type in (pa.float16(), pa.float32()):
        return np.asarray(values)
    if pa.types.is_duration(values.type):
        return np.asarray(values) / np.timedelta64(1, "s")
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string())  # the nearest float, as from a CSV file
    return np.asarray(values.cast(pa.float64(), safe=False))


def _plain(cells: Cells) -> Floats | None:
    """Parse unformatted numbers with Arrow, or return None. This is the fast path."""
    text, decimal = cells.quantities, cells.source.number_format
    mark = "," if _contains(text[:_SAMPLE], ",") else "."
    if mark == "," and _contains(text, "."):
        return None
    try:
        _cast(text[:_SAMPLE], mark)  # first, since a cast that fails is slow
        values = _cast(text, mark)
    except pa.ArrowInvalid:
        return None
    if decimal.given == mark or not _contains(text, mark):
        return values
    if decimal.given or _may_group(text, mark):
        return None
    decimal.seen.add(mark)
    return values


def _may_group(text: Any, mark: str) -> bool:
    """Whether every ``mark`` in the column could also be a thousands separator."""
    grammar = _GRAMMARS["," if mark == "." else "."]
    return all(matches(part.drop_null(), grammar).all() for part in (text[:_SAMPLE], text))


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
        # 7e-2 is exactly the float 0.07, which a division by 100 need not give.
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
            raise cells.error(invalid, f"is not a number with {option('decimal', decimal.given)}.")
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
    if mark is None:
        raise cells.error(
            per_cell(has_mark, codes, False),
            "may have a decimal mark or grouped thousands. "
            f"Pass {option('decimal', '.')} or {option('decimal', ',')}",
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
            f"or use {option('categorical')} to read the column as categories.",
        )
    if written == ["%"]:
        cells.source.note(f"{cells.name!r} holds percentages: 5% is read as 0.05.")
    elif written:
        cells.source.note(f"{cells.name!r} is read as numbers, without the unit {written[0]!r}.")
    return "".join(written)
