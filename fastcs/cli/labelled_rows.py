"""A file that a model is judged or recalibrated on, with the columns that flags name in it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcs.analysis.drift import column_drift, with_score_drift
from fastcs.cli.flags import FileFormat
from fastcs.cli.reading import reading_options, remembered_format, silence_empty_column_warning
from fastcs.core.errors import InputError, listing
from fastcs.io.columns.cells import MISSING_WORDS, Cells, factorize, per_cell
from fastcs.io.columns.periods import parse_time_column
from fastcs.io.loading import load_table
from fastcs.io.matching import Vocabulary
from fastcs.io.names import fold_name
from fastcs.io.row_columns import parse_groups, parse_weights
from fastcs.io.table import Table
from fastcs.learners.base import CostClassifier

_MOST_DATES = 36  # beyond them, dates are gathered into months


def read_by_model(
    file: Path,
    model: Any,
    file_format: FileFormat,
    target: str | None = None,
    *,
    needs_target: bool = False,
    **named: str | None,
) -> Table:
    """Read a file by the model's columns, and spell its labels as the model does.

    Rows are indexed by their line. Each ``named`` column, which may be a feature too, is in the
    table's ``_extra``.
    """
    silence_empty_column_warning()
    extra = [(name, key) for name, key in named.items() if key is not None]
    options = replace(reading_options(file_format), extra=extra)
    remembered = remembered_format(model, file_format)
    table = load_table(
        file, target, options, model.schema_, needs_target=needs_target, remembered=remembered
    )
    lines = pd.Index(table.lines, name="line")
    table = replace(table, X=table.X.set_axis(lines))
    if cells := table._extra.get("sample_weight"):
        table = replace(table, sample_weight=parse_weights(cells))
    if cells := table._extra.get("groups"):
        table = replace(table, groups=parse_groups(cells).set_axis(lines))
    if table.y is None:
        return table
    classes = Vocabulary(model.classes_.tolist())
    codes, labels = pd.factorize(table.y)
    places = [classes.find(str(label)) for label in labels]
    if None in places:
        at = places.index(None)
        raise InputError(
            f"{file.name} has the label {listing(labels[at : at + 1])} (line "
            f"{table.lines[(codes == at).argmax()]}), but the model's classes are "
            f"{listing(model.classes_, 30)}."
        )
    y = pd.Series(model.classes_[np.array(places)[codes]], lines, name=table.y.name)
    return replace(table, y=y)


def parse_choices(cells: Cells, meanings: Mapping[Any, Any], what: str, *, blanks: bool) -> Any:
    """What each cell means, however it is spelt. With ``blanks``, a missing cell gives None."""
    vocabulary, (found, codes) = Vocabulary(meanings), factorize(cells.text)
    texts = found.to_pylist()
    places = np.array([-1 if (at := vocabulary.find(text)) is None else at for text in texts], int)
    is_blank = [blanks and text in MISSING_WORDS for text in texts]
    if (is_wrong := per_cell((places < 0) & ~np.array(is_blank, bool), codes, not blanks)).any():
        raise cells.error(is_wrong, f"is none of {what} ({listing(meanings, 30)}).")
    return np.array([*meanings.values(), None], object)[per_cell(places, codes, -1)]


def parse_segments(cells: Cells) -> pd.Series:
    """Numbers, dates and periods, which have an order, or else text."""
    with suppress(InputError):
        values = parse_time_column(cells)
        if values.dtype.kind == "M":
            is_many = values.nunique() > _MOST_DATES
            return values.dt.tz_localize(None).dt.to_period("M") if is_many else values.dt.date
        return values.convert_dtypes() if values.dtype.kind == "f" else values
    return cells.text.to_pandas().rename(cells.name)


def drift_since(
    earlier: Path, file: Path, now: Table, model: Any, file_format: FileFormat
) -> pd.DataFrame:
    """Of the model's columns and its score. For columns of scores, of all that both files have."""
    before = read_by_model(earlier, model, file_format)
    if isinstance(getattr(model, "_model", model), CostClassifier):
        tables = [_with_new_categories(table) for table in (before, now)]
    else:
        options = reading_options(file_format).expecting(model.schema_.names)
        old, new = (load_table(path, None, options).X for path in (earlier, file))
        spelling = {fold_name(name): name for name in new}
        old = old.rename(columns=lambda name: spelling.get(fold_name(name), name))
        assert now.y is not None
        skipped = [
            now.y.name,
            *model._model.schema_.names,
            *(cells.name for cells in now._extra.values()),
        ]
        shared = new.columns.intersection(old.columns, sort=False).drop(skipped, errors="ignore")
        tables = [old[shared], new[shared]] if len(shared) else [before.X, now.X]
    return with_score_drift(column_drift(*tables), model, before.X, now.X)


def _with_new_categories(table: Table) -> pd.DataFrame:
    """Read by a model, a category that it never saw would pass for a missing value."""
    X = table.X.copy()
    for name, texts in table._new_categories.items():
        X[name] = X[name].astype(object).where(pd.isna(texts), texts)
    return X
