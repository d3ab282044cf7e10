"""The booster's ``monotone`` parameter: each column's direction, and whether the rows agree."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, check_number, listing, plain, warn
from fastcs.core.labels import Labels
from fastcs.core.wording import for_caller
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Schema
from fastcs.kernels.common.arrays import Ints

Monotone = Mapping[str | int, int | tuple[int, Hashable]]

_MOST_ROWS_RANKED = 5_000
# The rows plainly contradict a direction where their rank correlation with it is below both.
_CLEAR_CORRELATION = -0.1
_CLEAR_STANDARD_ERRORS = -4


def check_monotone(monotone: object) -> None:
    if not isinstance(monotone, Mapping | None):
        raise InputError(
            "monotone must be a dict such as {'debt': (+1, 'bad'), 'income': (-1, 'bad')}, "
            f"not {monotone!r}."
        )
    for column, entry in (monotone or {}).items():
        direction = entry[0] if _names_label(entry) else entry
        check_number(f"monotone[{column!r}]", direction, -1, 1, whole=True)


def last_class_direction(entry: Any, classes: Labels) -> int:
    """Return the direction that an entry of ``monotone`` gives the last class's probability."""
    if not _names_label(entry):
        return int(entry)
    direction, label = entry
    if label not in list(classes):
        raise InputError(f"monotone names {label!r}, but the classes are {listing(classes)}.")
    return int(direction if label == classes[-1] else -direction)


def monotone_directions(monotone: Mapping[Any, Any], schema: Schema, classes: Labels) -> Ints:
    """Return for each column +1, -1, or 0 where it is free. The signs concern the last class."""
    names = schema.names
    position: dict[object, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    if unknown := [key for key in monotone if isinstance(key, bool) or plain(key) not in position]:
        raise InputError(f"monotone names {listing(unknown)}, but X has {listing(names)}.")
    directions = np.zeros(len(names), np.int32)
    for key, entry in monotone.items():
        column, direction = schema.columns[position[key]], last_class_direction(entry, classes)
        if direction and column.kind == "category" and column.categories != (False, True):
            raise InputError(
                f"monotone names {column.name!r}, whose categories have no order. "
                "Make it a number or an ordered categorical."
            )
        directions[position[key]] = direction
    if directions.any() and len(classes) > 2:
        raise InputError(f"monotone needs two classes, but y has {len(classes)}.")
    return directions


def warn_of_contradictions(
    directions: Ints, table: EncodedTable, labels: Ints, classes: Labels
) -> None:
    """Warn of a direction that the training rows plainly oppose: it may name the wrong class."""
    if not directions.any():
        return
    sampled = np.arange(0, len(labels), -(-len(labels) // _MOST_ROWS_RANKED))
    values = table.take(sampled).values
    for at in np.flatnonzero(directions):
        rows = pd.DataFrame({"value": values[:, at], "label": labels[sampled]}).dropna()
        agreement = directions[at] * rows.corr("spearman").to_numpy()[0, 1]
        if agreement < _CLEAR_CORRELATION and agreement * len(rows) ** 0.5 < _CLEAR_STANDARD_ERRORS:
            name = table.schema.names[at]
            commoner = plain(classes[0 if directions[at] > 0 else 1])
            remedy = for_caller(
                python=f"monotone={{{name!r}: (+1, {commoner!r})}}",
                command=f"--monotone {name}=up:{commoner}",
            )
            warn(
                f"In the training rows, {commoner!r} gets commoner as {name!r} rises, but the "
                f"model is held to the opposite. If that was not meant, use {remedy}."
            )


def _names_label(entry: object) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2
