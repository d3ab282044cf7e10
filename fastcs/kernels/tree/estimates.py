"""Quick estimates of the information that splits of two classes leave, which rule most out."""

from collections.abc import Callable

import numpy as np
from numba import float32, int32

from fastcs.kernels.common.arrays import Floats, Singles
from fastcs.kernels.jit.compiler import subroutine

# An estimate lies this close to the information, per unit of weight. Most of that is from rounding
# the right side's weights: they are off by 1.2e-7 at most, and the slope there is up to 24.
ESTIMATE_ERROR = 4e-6
PADDING = 8  # the entries past its last split that each array needs, for whole vectors


def _series(function: Callable[[Floats], Floats], degree: int, low: float) -> tuple[float32, ...]:
    """By Chebyshev interpolation from ``low`` to 0.5; highest power first."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=[low, 0.5])
    return tuple(map(float32, series.convert(kind=np.polynomial.Polynomial).coef[::-1]))


_LOG2 = _series(lambda t: np.log2(1.5 + t), 7, -0.5)
_LARGER_CLASS = _series(lambda p: -(1 - p) * np.log2(1 - p) / p, 6, 0)


@subroutine(fastmath={"contract"}, forceinline=True)
def _estimate_side(first: float32, second: float32, tiny: float32) -> float32:
    """m (-lg p - (1 - p) lg(1 - p) / p), where the lighter class has weight m and share p."""
    lighter = min(first, second)
    p = lighter / (first + second + tiny)
    bits = np.float32(p).view(np.int32)
    exponent = float32(int32(((bits >> 23) & 0xFF) - 127))
    t = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32) - float32(1.5)
    a, b, c, d, e, f, g, h = _LOG2
    log_p = exponent + (((((((a * t + b) * t + c) * t + d) * t + e) * t + f) * t + g) * t + h)
    a, b, c, d, e, f, g = _LARGER_CLASS
    return lighter * (((((((a * p + b) * p + c) * p + d) * p + e) * p + f) * p + g) - log_p)


@subroutine(hot=True, fastmath={"contract"})
def estimate_splits(
    left_0: Singles, left_1: Singles, count: int, totals: Floats, estimates: Singles
) -> None:
    """From the weight of each class to the left of ``count`` splits.

    There is no call, no branch and no float64, so eight splits go through at a time. A few wasted
    lanes are cheaper than a scalar loop for the rest.
    """
    total_0, total_1, zero = float32(totals[0]), float32(totals[1]), float32(0)
    tiny = float32(1e-9) * (total_0 + total_1)  # for a side without weight
    for i in range((count + 7) & ~7):
        right = _estimate_side(max(total_0 - left_0[i], zero), max(total_1 - left_1[i], zero), tiny)
        estimates[i] = _estimate_side(left_0[i], left_1[i], tiny) + right


@subroutine(hot=True)
def least_estimate(estimates: Singles) -> float:
    """Their bits sort as they do, and the minimum of integers is vectorised."""
    least = int32(0x7F800000)  # infinity
    for i in range(len(estimates)):
        least = min(least, np.float32(estimates[i]).view(np.int32))
    return float(np.int32(least).view(np.float32))
