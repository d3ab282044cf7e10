"""Parsing a column's text as categories or as class labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_CATEGORIES, MAX_CLASSES, check_limit
from fastcs.core.wording import option
from fastcs.data.schema import Column
from fastcs.io.columns.cells import (
    MISSING_WORDS,
    NOT_APPLICABLE,
    Cells,
    factorize,
    matches,
    per_cell,
)
from fastcs.io.names import fold
from fastcs.io.source import counted
from fastcs.kernels.common.arrays import Ints

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")


def parse_categories(cells: Cells, *, verbatim: bool) -> pd.Categorical:
    """Parse a column as categories.

    With ``verbatim``, values that differ only in case stay apart, and words such as NA are values.
    """
    declared = cells.declared
    if declared and declared.categories:
        is_apart = cells.source.has_not_applicable and NOT_APPLICABLE not in declared.categories
        if is_apart and np.asarray(cells.not_applicable).any():
            declared = replace(declared, categories=(NOT_APPLICABLE, *declared.categories))
        return _declared(cells, declared)
    found, codes = factorize(cells.text)
    check_limit(
        f"categories in {cells.name!r}",
        len(found),
        MAX_CATEGORIES,
        f"Use {option('ignore')} to leave it out.",
    )
    texts: list[Any] = found.to_pylist()
    if not (verbatim or declared):
        texts = _without_missing_words(cells, texts, codes)
        if {fold(text) for text in texts if text} <= {"true", "false"}:
            return _categorical([text and fold(text) == "true" for text in texts], codes)
        texts = _merge_variants(cells, texts, codes)
    if declared and declared.kind == "ordered":
        if pa.types.is_dictionary(cells.values.type):  # which keeps the order
            order = pa.table([cells.values], ["x"]).unify_dictionaries()[0].chunk(0).dictionary
            texts = pc.utf8_trim_whitespace(order.cast(pa.string())).to_pylist()
        elif cells.stores_numbers:
            texts.sort(key=float)
        return _declared(cells, Column(cells.name, "ordered", tuple(dict.fromkeys(texts))))
    return _categorical(whole_numbers(texts), codes)


def parse_labels(cells: Cells, *, verbatim: bool) -> pd.Categorical:
    """Parse the target column. Labels keep their spelling, which predictions then use."""
    if pa.types.is_boolean(cells.values.type):
        return parse_categories(cells, verbatim=False)
    declared = cells.declared
    found, codes = factorize(cells.text)
    check_limit(f"classes in {cells.name!r}", len(found), MAX_CLASSES, "Is that the right target?")
    if declared and declared.categories:
        return _declared(cells, declared)
    _note_padding(cells)
    texts: list[Any] = found.to_pylist()
    if not verbatim:
        _check_are_classes(cells, found, codes)
        texts = _merge_variants(cells, _without_missing_words(cells, texts, codes), codes)
    return _categorical(whole_numbers(texts), codes)


def whole_numbers(texts: Sequence[Any]) -> list[Any]:
    """Convert the texts to integers if all are written as such. 007 and +1 stay text."""
    if all(text is None or _WHOLE.fullmatch(text) for text in texts):
        return [text and int(text.partition(".")[0]) for text in texts]
    return list(texts)


def _categorical(values: list[Any], codes: Ints) -> pd.Categorical:
    categories = sorted({value for value in values if value is not None})
    place = {category: i for i, category in enumerate(categories)}
    new_codes = np.array([place.get(value, -1) for value in values], np.int32)
    return pd.Categorical.from_codes(per_cell(new_codes, codes, -1), categories)


def _declared(cells: Cells, column: Column) -> pd.Categorical:
    texts = [str(category) for category in column.categories]
    # Two files of one data set may write an accent as one character and as two.
    places = {normalize("NFC", text): i for i, text in enumerate(texts)}
    places |= {text: i for i, text in enumerate(texts)}
    places.setdefault(NOT_APPLICABLE, -1)
    found, codes = factorize(cells.text)
    found_at = [places.get(text, places.get(normalize("NFC", text))) for text in found.to_pylist()]
    if None in found_at:
        invalid = per_cell([place is None for place in found_at], codes, False)
        raise cells.error(invalid, f"is not among the declared values: {listing(texts, 20)}.")
    codes = per_cell(np.array(found_at, np.int32), codes, -1)
    values = whole_numbers(texts)
    values = values if len(set(values)) == len(values) else texts
    return pd.Categorical.from_codes(codes, values, ordered=column.kind == "ordered")


def _without_missing_words(cells: Cells, texts: list[str], codes: Ints) -> list[str | None]:
    words = set(texts).intersection(MISSING_WORDS)
    others = [text for text in texts if text not in words] if words else []
    if "NA" in words and others and all(re.fullmatch("[A-Z]{2,5}", text) for text in others):
        words.remove("NA")  # among such codes it is Namibia, or North America
        cells.source.note(
            f"'NA' in {cells.name!r} is read as a code like {others[0]!r}. "
            f"{option('missing', ['NA'])} overrides this."
        )
    if words:
        count = per_cell([text in words for text in texts], codes, False).sum()
        cells.source.note(
            f"{listing(sorted(words))} in {cells.name!r} is read as missing "
            f"({counted(count, 'row')}). "
            f"{option('categorical', [cells.name])} keeps it as a value."
        )
    return [None if text in words else text for text in texts]


def _merge_variants(cells: Cells, texts: list[Any], codes: Ints) -> list[Any]:
    """Give texts that differ only in case or spaces the commonest of their spellings."""
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    groups = defaultdict(list)
    for i in np.argsort(-counts, kind="stable").tolist():
        if texts[i] is not None:
            groups[fold(texts[i])].append(i)
    result, merged, kept = list(texts), [], []
    for key, (usual, *others) in groups.items():
        for i in others:
            # In short codes, such as grades and genotypes, case may be the very difference.
            is_slip = len(key) > 2 or key in ("no", "ok") or 4 * counts[i] <= counts[usual]
            if is_slip and len(groups) > 1:
                result[i] = texts[usual]
                merged.append(f"{texts[i]!r} as {texts[usual]!r}")
            else:
                kept.append(f"{texts[i]!r} and {texts[usual]!r}")
    opening = f"Values of {cells.name!r} differ only by case or spaces (or a full stop)"
    if merged:
        cells.source.note(
            f"{opening}, and are read as one: {_some(merged)}. "
            f"{option('categorical', [cells.name])} keeps them apart."
        )
    if kept:
        cells.source.note(f"{opening}, and are kept apart: {_some(kept)}.")
    return result


def _some(phrases: list[str]) -> str:
    return ", ".join(phrases[:5]) + (f" and {len(phrases) - 5:,} more" if phrases[5:] else "")


def _note_padding(cells: Cells) -> None:
    spellings = defaultdict(list)
    for text in pc.unique(cells.written).drop_null().to_pylist():
        spellings[text.strip()].append(text)
    if padded := [texts for key, texts in spellings.items() if key and len(texts) > 1]:
        cells.source.note(
            f"Labels differ only by spaces around them, and are read as one: {listing(padded[0])}."
        )


def _check_are_classes(cells: Cells, found: Any, codes: Ints) -> None:
    n_known = (codes >= 0).sum()
    if len(found) <= 20:
        return
    have_fractions = matches(found, r"^[-+]?\d*[.,]\d*[1-9]").mean() > 0.5
    are_many_figures = len(found) > 100 and matches(found, r"^[-+\d.,:/ ]+$").all()
    if have_fractions or are_many_figures or 2 * len(found) > n_known:
        raise InputError(
            f"The target {cells.name!r} has {len(found):,} different values in {n_known:,} rows "
            f"({listing(found[:3].to_pylist())}, ...): amounts or identifiers, not classes. "
            f"Check the target, whose position counts from 1, or pass "
            f"{option('categorical', [cells.name])} too."
        )
