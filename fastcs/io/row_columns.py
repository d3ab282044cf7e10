"""A file's columns that are about its rows, and no features: weights, groups, times, checks."""

from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, listing
from fastcs.core.wording import option
from fastcs.io.columns.cells import MISSING_WORDS, Cells, factorize, matches, per_cell
from fastcs.io.columns.dates import parse_dates, parse_times
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.matching import Vocabulary
from fastcs.io.source import Block, Source, counted
from fastcs.kernels.common.arrays import Floats

_PERIOD = r"^\d{4}-?(\d\d|Q[1-4]|W\d\d)$"  # months, quarters or weeks, which sort as text


def parse_row_columns(
    source: Source, block: Block, y: pd.Series | None, target_at: int | None
) -> dict[str, Any]:
    """Those that the options name, by their field of `Table`."""
    parsers = {
        "sample_weight": _weights,
        "groups": _groups,
        "time": _time,
        "checked": lambda cells: _checked(cells, y),
    }
    columns = {}
    for field, position in source.row_columns.items():
        if position == target_at:
            raise InputError(
                f"{option(field)} names {source.names[position]!r}, which is the target. "
                "It needs a column of its own."
            )
        columns[field] = parsers[field](Cells(source, block, position))
    return columns


def _weights(cells: Cells) -> Floats:
    weights = parse_numbers(cells, required=True)
    assert weights is not None
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise cells.error(wrong, "is no weight: that is a number of 0 or more.")
    return weights


def _groups(cells: Cells) -> pd.Series:
    groups = cells.text.to_pandas().astype(object).rename(cells.name)
    if (blank := groups.isna().to_numpy()).all():
        raise InputError(f"{option('groups')} names {cells.name!r}, which is empty.")
    if blank.any():
        groups[blank] = [f"({cells.source.unit} {line})" for line in cells.lines[blank]]
        cells.source.note(
            f"{cells.name!r} is blank in {counted(blank.sum(), 'row')}: each is a group of its own."
        )
    return groups


def _time(cells: Cells) -> pd.Series:
    parsers: list[Any] = [] if cells.stores_dates else [_periods, parse_numbers]
    for parse in (*parsers, parse_dates, parse_times):
        if (values := parse(cells, required=False)) is not None:
            break
    else:
        values = parse_dates(cells, required=True)  # for its error, which names a line
    time = pd.Series(values, name=cells.name)
    if time.isna().any():
        raise cells.error(
            time.isna().to_numpy(), f"is not a time, and {option('time')} needs one in each row."
        )
    return time


def _periods(cells: Cells, *, required: bool) -> pd.Categorical | None:
    if not matches(cells.text.drop_null(), _PERIOD).all():
        return None
    return pd.Categorical(cells.text.to_pandas(), ordered=True)


def _checked(cells: Cells, y: pd.Series | None) -> pd.Series:
    if y is None:
        raise InputError("Checked labels can only be read together with a target.")
    vocabulary = Vocabulary(sorted(y.unique().tolist()))
    found, codes = factorize(cells.text)
    texts = found.to_pylist()
    places = [vocabulary.find(text) for text in texts]
    unknown = [p is None and t not in MISSING_WORDS for p, t in zip(places, texts, strict=True)]
    if any(unknown):
        raise cells.error(
            per_cell(unknown, codes, False),
            f"is none of the labels ({listing(vocabulary.values)}). {option('checked')} takes "
            "a row's true label, or a blank where it was not checked.",
        )
    place = per_cell(np.array([-1 if p is None else p for p in places], np.int32), codes, -1)
    return pd.Series(np.array([*vocabulary.values, None], object)[place], None, object, cells.name)
