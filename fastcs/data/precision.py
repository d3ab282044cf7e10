"""Numbers at the edges of float64: infinity, and values that come in another precision.

A tree's threshold is often a training value. As a float32, 0.1 is above 0.1, and 0.7 is below 0.7.
So two numbers are compared in the lower of their precisions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcs.kernels.common.arrays import Floats

LARGEST = float(np.finfo(np.float64).max)  # stands for infinity, so that thresholds stay finite
NARROW_FLOATS: dict[int | None, Any] = {16: np.float16, 32: np.float32}


def precision_of(dtype: Any) -> int:
    """Return the bits of a NumPy or pandas float type. Other numbers are read as float64."""
    dtype = getattr(dtype, "numpy_dtype", dtype)
    return min(8 * dtype.itemsize, 64) if isinstance(dtype, np.dtype) and dtype.kind == "f" else 64


def match_precision(values: Floats, given: int, learned: int | None) -> Floats:
    """Adjust numbers that had ``given`` bits for a model that was trained on ``learned`` bits."""
    if learned is None or given == learned:
        return values
    if given > learned:
        with np.errstate(over="ignore"):
            return values.astype(NARROW_FLOATS[learned]).astype(np.float64)
    # The least double that rounds to each value: no number that it may stand for lies below.
    half_step = (1 << (51 - np.finfo(NARROW_FLOATS[given]).nmant)) - 1
    bits = values.view(np.int64)
    lowest = (bits - ((bits >> 63) | 1) * half_step).view(np.float64)
    np.copyto(lowest, values, where=(values == 0) | ~np.isfinite(values))
    return lowest


def last_at_most(threshold: float, learned: int | None) -> float:
    """The largest double that a model of ``learned`` bits reads as at most ``threshold``."""
    if learned not in NARROW_FLOATS or abs(threshold) >= float(
        np.finfo(NARROW_FLOATS[learned]).max
    ):
        return threshold
    narrow = NARROW_FLOATS[learned]
    below = narrow(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, narrow(-np.inf))
    middle = (float(below) + float(np.nextafter(below, narrow(np.inf)))) / 2
    return middle if narrow(middle) == below else float(np.nextafter(middle, -np.inf))


def finite(values: NDArray[Any]) -> Floats:
    """Replace infinities with ±``LARGEST``. The array is copied only if it holds one."""
    for start in range(0, len(values), 65_536):  # in blocks, to need no mask of the whole table
        if np.count_nonzero(np.isinf(values[start : start + 65_536])):
            return values.clip(-LARGEST, LARGEST)
    return values
