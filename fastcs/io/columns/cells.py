"""One column's raw cells, and what the parsers of numbers, dates and categories share."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcs.core.errors import InputError, listing
from fastcs.core.wording import option
from fastcs.io.names import default_name
from fastcs.io.source import Block, Format, Mask, Source, excerpt, mask_of
from fastcs.kernels.common.arrays import Ints

Key = TypeVar("Key")
Result = TypeVar("Result")

# Blanks are always missing. The words are missing too, unless a column is read verbatim.
_BLANKS = ("", "?", "<null>")
MISSING_WORDS = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
NOT_APPLICABLE = "N/A"  # in C5.0's files
NOT_APPLICABLE_SUFFIX = " is N/A"  # of the feature that tells it from a missing number
_NO_QUANTITY = (
    *MISSING_WORDS,
    *("na", "Na", "N/a", "n.a.", "N.A.", "NAN", "Null", "None", "none", "-", "--", "–", "—", "."),
)


class _AmbiguousFormat(Exception):
    """A column can be parsed in two ways. The file's other columns may show which is right."""


def parse_each(
    source: Source, parse: Callable[[Key], Result], keys: Iterable[Key]
) -> Mapping[Key, Result]:
    """Call ``parse`` on each column. Ambiguous columns are parsed again after all the others."""
    results, order = {}, list(keys)
    for is_first_pass in (True, False):
        source.defers_ambiguity = is_first_pass
        for key in order:
            if key not in results:
                with suppress(_AmbiguousFormat):
                    results[key] = parse(key)
    return {key: results[key] for key in order}


class Cells:
    def __init__(self, source: Source, block: Block, position: int) -> None:
        self.source = source
        self.position = position
        self.name = source.names[position]
        self.declared = source.declared.get(self.name)
        self.values = block.columns[position]  # an Arrow array, or a chunked one
        self.lines = block.lines

    def resolve(self, format_: Format, usual: str | None) -> str | None:
        """Choose the format of an ambiguous column. Return None if the user must choose."""
        if self.source.defers_ambiguity:
            raise _AmbiguousFormat
        if format_.seen:
            return next(iter(format_.seen)) if len(format_.seen) == 1 else None
        format_.given = format_.remembered  # so that no later block can be read the other way
        return format_.remembered or usual

    @property
    def is_spare(self) -> bool:
        """Whether the column has no name and no values, as after a separator that ends lines."""
        return self.name == default_name(self.position) and self.text.null_count == len(self.lines)

    @property
    def stores_numbers(self) -> bool:
        kind = self.values.type
        tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        return any(test(kind) for test in (*tests, pa.types.is_duration))

    @property
    def stores_dates(self) -> bool:
        return bool(pa.types.is_timestamp(self.values.type) or pa.types.is_date(self.values.type))

    @cached_property
    def written(self) -> Any:
        """The cells as text, with their padding. A code with a value label gives that label."""
        if labels := self.source.value_labels.get(self.name):
            places = pc.index_in(self.values, pa.array(list(labels)).cast(self.values.type))
            return pc.coalesce(pa.array(list(labels.values())).take(places), self._unlabelled)
        return self._unlabelled

    @property
    def _unlabelled(self) -> Any:
        values = self.values
        if pa.types.is_floating(values.type):
            # As text, the float32 nearest to 0.7 is "0.7", but as a float64 it is 0.699999988.
            values = values if values.type == pa.float32() else values.cast(pa.float64())
            values = pc.if_else(pc.is_nan(values), None, values)
            is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
            whole = pc.if_else(is_whole, values, None).cast(pa.int64(), safe=False)
            return pc.coalesce(whole.cast(pa.string()), values.cast(pa.string()))  # not 1e+10
        return values.cast(pa.string())

    @cached_property
    def text(self) -> Any:
        """The cells without padding, with null for blanks and the user's missing values."""
        marks = [*_BLANKS, *(str(mark).strip() for mark in self.source.options.missing)]
        if self.declared and "?" in self.declared.categories:
            marks = [mark for mark in marks if mark != "?"]
        return _null_at(pc.utf8_trim_whitespace(self.written), marks)

    @cached_property
    def quantities(self) -> Any:
        """Like ``text``, but words for a missing number or date, such as "-", are null too."""
        return _null_at(self.text, _NO_QUANTITY)

    @property
    def not_applicable(self) -> pd.Categorical:
        return pd.Categorical(mask_of(pc.equal(self.text, NOT_APPLICABLE)), [False, True])

    def error(self, rows: Mask, problem: str) -> InputError:
        """Make an error that quotes the first of ``rows``. ``problem`` ends the sentence."""
        source, row = self.source, int(rows.argmax())
        return InputError(
            f"{source.path.name}, {source.unit} {self.lines[row]}: "
            f"{excerpt(self.written[row].as_py() or '')} in column {self.name!r} {problem}"
        )

    def holds(self, noun: str, fits: Mask, codes: Ints, *, required: bool) -> bool:
        """Decide whether the column holds the type ``noun``, given which distinct texts fit it.

        A few misfits among many fitting cells raise an error, since they are probably mistakes.
        """
        if fits.all():
            return True
        invalid = per_cell(~fits, codes, False)
        n_invalid, n_known = invalid.sum(), (codes >= 0).sum()
        are_rare = n_invalid <= max(n_known // 20, 1) and n_known > 3 * n_invalid
        are_marks = (~fits).sum() <= 3 and fits.sum() > 10
        if required or are_rare or are_marks:
            remedy = f"or use {option('missing')} to mark it as missing"
            if not required:
                remedy += f", or {option('categorical')} to read the column as categories"
            if not self.source.has_names and invalid[0]:
                remedy += f". If this line is a header, leave out {option('header', False)}"
            raise self.error(invalid, f"is not a {noun}. Correct it, {remedy}.")
        if 2 * n_invalid < n_known:
            self.source.note(f"{self.name!r} mixes {noun}s and text, so it is read as text.")
        return False


def check_twins(source: Source, block: Block, used: Collection[int]) -> None:
    """Raise an error if a ``used`` column has the name of another but different values."""
    for name, places in source.twins.items():
        if any(i in used for i in places):
            first, *others = (Cells(source, block, i).text.to_pylist() for i in places)
            columns = f"Columns {listing(i + 1 for i in places)} of {source.path.name}"
            if any(other != first for other in others):
                raise InputError(
                    f"{columns} are all named {name!r}, but differ. Rename them, or leave out all "
                    f"but one with {option('ignore')} and their positions."
                )
            source.note(f"{columns} have the same name, {name!r}, and values. One is kept.")


def factorize(text: Any) -> tuple[Any, Ints]:
    """Return the distinct values, and each cell's index among them, which is -1 for null."""
    values = pc.unique(text).drop_null()
    return values, np.asarray(pc.index_in(text, value_set=values).fill_null(-1))


def per_cell(per_value: Any, codes: Ints, missing: Any) -> Any:
    """Expand results for the distinct values of `factorize` to one result for each cell."""
    return np.append(per_value, missing)[codes]


def matches(text: Any, pattern: str) -> Mask:
    return mask_of(pc.match_substring_regex(text, pattern))


def _null_at(text: Any, marks: Iterable[str]) -> Any:
    is_mark = pc.is_in(text, value_set=pa.array(list(marks), pa.string()))
    return pc.if_else(is_mark, None, text) if pc.any(is_mark).as_py() else text
