"""What else is known about each row, as codes: its group, its time and its checked label."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_column
from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Ints

_LEAST_KAPPA = 0.15  # true labels reach this even where two in five are flipped


def encode_groups(groups: ArrayLike) -> Ints:
    """A code for each row's group, in the order in which they first occur."""
    groups = as_column(groups)
    if np.ndim(groups) != 1:
        raise InputError(f"groups needs one value for each row; its shape is {np.shape(groups)}.")
    codes, _ = pd.factorize(pd.Series(groups))
    if (codes < 0).any():
        raise InputError(
            f"groups has a missing value at position {listing(np.flatnonzero(codes < 0), 5)}. "
            "Give such a row a group of its own."
        )
    return codes.astype(np.int32)


def encode_time(time: ArrayLike) -> Ints:
    """Each row's place among the distinct times, the earliest first."""
    time = as_column(time)
    if np.ndim(time) != 1:
        raise InputError(f"time needs one value for each row; its shape is {np.shape(time)}.")
    cells = pd.Series(time)
    if isinstance(cells.dtype, pd.CategoricalDtype) and not cells.cat.ordered:
        cells = cells.astype(object)
    if infer_dtype(cells).startswith(("string", "mixed")) and infer_dtype(cells)[-5:] != "float":
        dates = pd.to_datetime(cells.astype(str), utc=True, format="ISO8601", errors="coerce")
        if len(wrong := cells[dates.isna() & cells.notna()]):
            raise InputError(
                f"time must hold dates or numbers, and has {listing(wrong, 3)}. "
                "As text, a date is written like 2024-01-31."
            )
        cells = dates
    try:
        codes, _ = pd.factorize(cells, sort=True)
    except TypeError as error:
        raise InputError(f"time holds values that cannot be put in order: {error}") from None
    if (codes < 0).any():
        raise InputError(
            f"time has a missing value at position {listing(np.flatnonzero(codes < 0), 5)}."
        )
    return codes.astype(np.int32)


def encode_checked(checked: ArrayLike, classes: Labels, labels: Ints) -> Ints:
    """Each row's place among ``classes``, or -1 where it has not been checked."""
    checked = as_column(checked)
    if np.ndim(checked) != 1:
        raise InputError(
            "checked needs one entry for each row: the true label, or None where nobody has "
            f"checked it. Its shape is {np.shape(checked)}."
        )
    codes, found = pd.factorize(pd.Series(checked))
    if found.inferred_type == "boolean" and classes.dtype.kind != "b":
        raise InputError(
            f"checked holds True or False, but it needs the true label ({listing(classes)}) of "
            "each checked row, and None elsewhere."
        )
    code_of = {label: code for code, label in enumerate(pd.Index(classes))}
    if unknown := [label for label in found if label not in code_of]:
        raise InputError(
            f"checked holds {listing(unknown, 5)}, but the labels of y are {listing(classes)}. "
            "Leave a row that nobody has checked missing (None or NaN)."
        )
    codes = np.array([*(code_of[label] for label in found), -1], np.int32)[codes]
    if code_of.keys() == {0, 1} and len(codes) == len(labels) and _is_flag(codes, labels):
        raise InputError(
            "checked has 0 or 1 in every row, and hardly follows the labels, so it seems to say "
            "which rows were checked. It needs the true label of each checked row, and a missing "
            "value (None or NaN) elsewhere."
        )
    return codes


def _is_flag(codes: Ints, labels: Ints) -> bool:
    """Whether every row has a value, and these hardly agree with the labels, by Cohen's kappa."""
    if not len(codes) or codes.min() < 0:
        return False
    by_chance = codes.mean() * labels.mean() + (1 - codes.mean()) * (1 - labels.mean())
    return bool(np.mean(codes == labels) - by_chance < _LEAST_KAPPA * (1 - by_chance))
