"""Users' labels and row weights, checked and turned into class codes and relative weights."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from fastcs.core.errors import InputError, listing, plain
from fastcs.core.frames import as_pandas, native_order
from fastcs.core.limits import MAX_CLASSES, check_limit
from fastcs.kernels.common.arrays import Floats, Ints

Labels = NDArray[Any]


def encode_labels(y: ArrayLike, name: str = "y") -> tuple[Labels, Ints]:
    """The sorted classes of ``y``, in the caller's own type, and each row's place among them."""
    if y is None:
        raise InputError(f"This requires {name} to be passed, but the target {name} is None.")
    y = as_pandas(y)
    if isinstance(y, list | tuple):
        # NumPy would make text of a NaN among strings, and all strings as long as the longest.
        y = pd.Series(y) if np.ndim(y[:1]) == 1 else np.array(y, dtype=object)
    if not isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        y = column_or_1d(y, warn=True)
    try:
        codes, found = pd.factorize(native_order(y))
    except TypeError as error:
        raise InputError(f"{name} needs one label for each row: {error}") from None
    if (codes < 0).any():
        rows = np.flatnonzero(codes < 0)
        raise InputError(
            f"{name} has a missing label (NaN or None) at position {listing(rows, 5)}. "
            "Drop those rows or label them."
        )
    classes = np.asarray(found)
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        classes = pd.Series(classes).infer_objects().to_numpy()
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise InputError(
            f"Unknown label type: {name} holds continuous values ({listing(classes, 3)}), "
            "not classes."
        )
    check_limit(f"classes in {name}", len(classes), MAX_CLASSES, "Is it the right column?")
    try:
        order = np.argsort(classes)
    except TypeError:
        raise InputError(f"{name} mixes labels of several types: {listing(classes)}.") from None
    return classes[order], np.argsort(order).astype(np.int32)[codes]


def codes_by_name(names: Labels) -> dict[Hashable, int]:
    """Each name's place, and that of its text, as which a study file has to write a key."""
    codes = {name: code for code, name in enumerate(pd.Index(names))}
    return {str(name): code for name, code in codes.items()} | codes


def class_code(classes: Labels, label: Hashable | None) -> int:
    """The place of a user's ``label``. None stands for the second class, if there is one."""
    if label is None:
        return min(1, len(classes) - 1)
    codes = {known: code for code, known in enumerate(classes)}
    if not isinstance(label, Hashable) or label not in codes:
        raise InputError(f"label is {plain(label)!r}, but the classes are {listing(classes, 30)}.")
    return codes[label]


def relative_weights(sample_weight: ArrayLike, n_rows: int) -> Floats:
    """Row weights scaled so that the positive ones have mean 1."""
    try:
        weights = np.asarray(as_pandas(sample_weight), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from None
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight needs one weight for each of {n_rows:,} rows; "
            f"its shape is {weights.shape}."
        )
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if wrong.size:
        raise InputError(
            f"sample_weight is negative, missing or infinite at position {listing(wrong, 5)}."
        )
    if not weights.any():
        raise InputError("sample_weight is all zero: at least one weight must be positive.")
    weights = weights / weights.max()  # first, so that the sum cannot overflow
    return weights / weights[weights > 0].mean()
