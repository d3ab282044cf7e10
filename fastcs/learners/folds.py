"""The folds on which a learner scores its own training rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_column
from fastcs.core.labels import stratified_folds
from fastcs.data.splitters import grouped_folds
from fastcs.kernels.common.arrays import Ints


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


def held_out_folds(
    labels: Ints, groups: Ints | None, n_folds: int, random: np.random.Generator
) -> Ints:
    """Each row's fold, with the classes spread evenly and no group parted.

    With fewer rows or groups than ``n_folds``, only so many folds are used.
    """
    if groups is None:
        return stratified_folds(labels, n_folds, random)
    return grouped_folds(labels, groups, n_folds, random)
