"""The columns that describe rows and are not features: weights, groups, time, checked labels."""

from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, listing
from fastcs.core.wording import option
from fastcs.io.columns.cells import MISSING_WORDS, Cells, factorize, per_cell
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.columns.periods import parse_time_column
from fastcs.io.matching import Vocabulary
from fastcs.io.source import Block, Source, counted
from fastcs.kernels.common.arrays import Floats


def parse_row_columns(
    source: Source, block: Block, y: pd.Series | None, target_at: int | None
) -> dict[str, Any]:
    """Parse the columns that the options name, keyed by their field of `Table`."""
    parsers = {
        "sample_weight": parse_weights,
        "groups": parse_groups,
        "time": parse_time_column,
        "checked": lambda cells: _checked(cells, y),
    }
    columns = {}
    for field, position in source.row_columns.items():
        if position == target_at:
            raise InputError(
                f"{option(field)} names {source.names[position]!r}, which is the target. "
                "Name another column."
            )
        columns[field] = parsers[field](Cells(source, block, position))
    return columns


def parse_weights(cells: Cells) -> Floats:
    weights = parse_numbers(cells, required=True)
    assert weights is not None
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise cells.error(wrong, "is not a weight, which must be a number of 0 or more.")
    return weights.astype(np.float64)


def parse_groups(cells: Cells) -> pd.Series:
    groups = cells.text.to_pandas().astype(object).rename(cells.name)
    if (blank := groups.isna().to_numpy()).all():
        raise InputError(f"{option('groups')} names {cells.name!r}, which is empty.")
    if blank.any():
        groups[blank] = [f"({cells.source.unit} {line})" for line in cells.lines[blank]]
        cells.source.note(
            f"{cells.name!r} is blank in {counted(blank.sum(), 'row')}: each is a separate group."
        )
    return groups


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
