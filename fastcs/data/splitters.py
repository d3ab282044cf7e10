"""Folds that keep groups of rows whole, and periods that follow one another in time."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_column
from fastcs.kernels.common.arrays import Ints


def grouped_folds(labels: Ints, groups: Ints, n_folds: int, random: np.random.Generator) -> Ints:
    """Each row's fold, with no group parted and the classes spread as evenly as that allows.

    With fewer groups than ``n_folds``, only so many folds are used.
    """
    group, _ = pd.factorize(groups)
    sizes = np.bincount(group)
    n_folds = min(n_folds, len(sizes))
    # Groups are alike if the rarest class in them is the same, and has as many rows.
    rarity = np.bincount(labels).argsort(kind="stable").argsort()[labels]
    rarest = np.full(len(sizes), rarity.max())
    np.minimum.at(rarest, group, rarity)
    n_rarest = np.bincount(group, rarity == rarest[group])
    dealt = np.lexsort((random.random(len(sizes)), -sizes, -n_rarest, rarest))
    # Each turn gives every fold one of some like groups, in a new order.
    turns = np.tile(np.arange(n_folds), (-(-len(sizes) // n_folds), 1))
    folds = np.empty(len(sizes), np.int32)
    folds[dealt] = random.permuted(turns, axis=1).ravel()[: len(sizes)]
    return folds[group]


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


def periods(time: Ints, n_periods: int) -> Ints:
    """Each row's period. They are as equal in size as can be without parting rows of one time.

    ``time`` is from `encode_time`, and has ``n_periods`` values or more.
    """
    n_before = np.append(0, np.bincount(time).cumsum())
    starts = [0]
    for n_left in range(n_periods, 1, -1):
        done = n_before[starts[-1]]
        start = np.abs(n_before - (done + (len(time) - done) / n_left)).argmin()
        starts.append(int(np.clip(start, starts[-1] + 1, len(n_before) - n_left)))
    return (np.searchsorted(starts, time, side="right") - 1).astype(np.int32)
