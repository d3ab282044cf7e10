"""Reading a file by the column names and types that a model learned, a block at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, listing
from fastcs.core.wording import option
from fastcs.data.schema import Column, Schema, empty_columns_message
from fastcs.io.columns.cells import (
    MISSING_WORDS,
    NOT_APPLICABLE_SUFFIX,
    Cells,
    check_twins,
    factorize,
    parse_each,
    per_cell,
)
from fastcs.io.columns.dates import parse_dates, parse_times
from fastcs.io.columns.features import frame_of
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.names import fold, fold_name
from fastcs.io.source import Block, Source, counted

_NUMBER = re.compile(r"[-+]?[0-9]{1,40}(\.[0-9]{0,40}|,([0-9]{1,2}|[0-9]{4,40}))?")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y"), Decimal(1)),
    **dict.fromkeys(("false", "f", "no", "n"), Decimal(0)),
}


class Vocabulary:
    """Finds the label or category that a text means, exactly or by an unambiguous spelling."""

    def __init__(self, values: Iterable[Hashable]) -> None:
        self.values = list(values)
        self._exact = {str(value): i for i, value in enumerate(self.values)}
        self._exact |= {value: i for i, value in enumerate(self.values) if isinstance(value, str)}
        self._are_truths = all(fold(text) in ("true", "false") for text in self._exact)
        self._folded, self._meant = defaultdict(list), defaultdict(list)
        for i, value in enumerate(self.values):
            self._folded[fold(str(value))].append(i)
            self._meant[self._meaning(value)].append(i)

    def find(self, text: str) -> int | None:
        if text in self._exact:
            return self._exact[text]
        found = self._folded.get(fold(text)) or self._meant.get(self._meaning(text), [])
        return found[0] if len(found) == 1 else None

    def _meaning(self, value: Hashable) -> Hashable:
        """Return a key that is equal for 7, 7.0 and 007, which spreadsheets interchange."""
        if isinstance(value, date):
            value = pd.Timestamp(value).isoformat(" ")
        text = fold(str(value))
        if _NUMBER.fullmatch(text):
            return Decimal(text.replace(",", "."))
        if text in ("true", "false") or self._are_truths:
            return _TRUTHS.get(text, text)
        return re.sub(r"(?<=-\d\d)t?00:00:00(\.0+)?$", "", text)


class Matcher:
    """Turns blocks of a file into frames that hold exactly a model's columns."""

    def __init__(self, source: Source, schema: Schema, skipped: Iterable[int] = ()) -> None:
        self._source = source
        self._schema = schema
        self._positions = _find_columns(source, schema, source.ignored | set(skipped))
        self._vocabularies = [Vocabulary(column.categories) for column in schema.columns]
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        self.new_categories: dict[str, Any] = {}  # of the last block: their text, and else None
        self._n_rows = 0
        self._empty = list(schema.columns)  # those that have had no value so far

    def frame(self, block: Block) -> pd.DataFrame:
        source, names = self._source, self._schema.names
        self.new_categories = {}
        check_twins(source, block, set(self._positions))
        values = parse_each(source, lambda i: self._parse(i, block), range(len(names)))
        self._n_rows += len(block.lines)
        parsed = dict(zip(names, values.values(), strict=True))
        self._empty = [column for column in self._empty if pd.isna(parsed[column.name]).all()]
        zoned = (
            names[i] for i, at in enumerate(self._positions) if source.names[at] in source.zoned
        )
        return frame_of(parsed, zoned)

    def add_notes(self) -> None:
        """After the last block, note the columns that were empty or had unseen categories."""
        if empty := [column.name for column in self._empty if column.is_oddly_empty(self._n_rows)]:
            self._source.note(empty_columns_message(empty))
        for name, count in self._unseen.items():
            self._source.note(
                f"{name!r} has values that the model never saw in {counted(count, 'row')}, such as "
                f"{listing(self._examples[name])}. They count as missing."
            )

    def _parse(self, i: int, block: Block) -> Any:
        column, cells = self._schema.columns[i], Cells(self._source, block, self._positions[i])
        if column.kind == "number":
            return parse_numbers(cells, required=True)
        if column.kind == "date":
            return parse_dates(cells, required=True)
        if column.kind == "time":
            return parse_times(cells, required=True)
        if fold_name(column.name) == fold_name(cells.name + NOT_APPLICABLE_SUFFIX):
            return cells.not_applicable
        return self._categories(cells, column, self._vocabularies[i])

    def _categories(self, cells: Cells, column: Column, vocabulary: Vocabulary) -> pd.Categorical:
        found, codes = factorize(cells.text)
        texts = found.to_pylist()
        places = [vocabulary.find(text) for text in texts]
        is_new = [p is None and t not in MISSING_WORDS for p, t in zip(places, texts, strict=True)]
        if any(is_new):
            new = np.where(is_new, np.array(texts, object), np.array(None))
            self.new_categories[column.name] = np.append(new, np.array(None))[codes]
            self._unseen[column.name] += int(per_cell(is_new, codes, False).sum())
            self._examples.setdefault(column.name, [texts[i] for i in np.flatnonzero(is_new)[:3]])
        new_codes = np.array([-1 if place is None else place for place in places], np.int32)
        categories = pd.Index(column.categories, dtype=object, tupleize_cols=False)
        return pd.Categorical.from_codes(
            per_cell(new_codes, codes, -1), categories, ordered=column.kind == "ordered"
        )


def _find_columns(source: Source, schema: Schema, ignored: set[int]) -> list[int]:
    offered = [i for i, name in enumerate(source.names) if i not in ignored]
    by_name = _by_name(source, schema.names, offered)
    absent = [name for name, found in zip(schema.names, by_name, strict=True) if found is None]
    if not absent:
        return [position for position in by_name if position is not None]
    if source.has_names and schema.named:
        raise InputError(
            f"{source.path.name} lacks the column {listing(absent, 30)}, which the model needs. "
            f"It has {listing(source.names, 30)}."
        )
    non_features = (source.target, source.weight, *source.unused)
    offered = [i for i in offered if source.names[i] not in non_features]
    if len(offered) != len(schema.columns):
        raise InputError(
            f"Without names to match, columns are taken in order, but {source.path.name} has "
            f"{len(offered):,} and the model {len(schema.columns):,} ({listing(schema.names)}). "
            f"Name the extra ones with {option('ignore')} to leave them out."
        )
    source.notes.append("Without names to match, columns are taken in the model's order.")
    return offered


def _by_name(source: Source, names: Sequence[str], offered: list[int]) -> list[int | None]:
    exact, folded = defaultdict(list), defaultdict(list)
    wanted = set(names)
    for i in offered:
        exact[source.names[i]].append(i)
        if (
            source.names[i] not in wanted
        ):  # a column with an exact match is not offered to other names
            folded[fold_name(source.names[i])].append(i)
    positions: list[int | None] = []
    for name in names:
        found = exact.get(name) or folded.pop(fold_name(name), [])
        if len({source.names[i] for i in found}) > 1:
            raise InputError(
                f"Columns {listing(i + 1 for i in found)} of {source.path.name} are all named "
                f"{name!r}. Leave out all but one with {option('ignore')} and their positions."
            )
        positions.append(found[0] if found else None)
    at = dict(zip(names, positions, strict=True))
    # An indicator of N/A is derived from the numeric column that it belongs to.
    return [
        at.get(n.removesuffix(NOT_APPLICABLE_SUFFIX)) if i is None else i for n, i in at.items()
    ]
