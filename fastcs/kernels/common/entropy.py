"""Information in bits: exact, and as a quick estimate that rules most splits out."""

import math

import numpy as np
from numba import float32, int32

from fastcs.kernels.common.arrays import Floats, Singles
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.compiler import subroutine

# The estimate lies this close to the exact information per unit of weight. (The polynomial is
# off by 3e-7 at most, over terms whose shares total 2, and each of the six terms rounds.)
ESTIMATE_ERROR = 1.5e-6

# log2(1.5 + t) for t in [-0.5, 0.5], by Chebyshev interpolation; highest power first.
_SERIES = np.polynomial.Chebyshev.interpolate(lambda t: np.log2(1.5 + t), 7, domain=[-0.5, 0.5])
_LOG2 = tuple(map(float32, _SERIES.convert(kind=np.polynomial.Polynomial).coef[::-1]))


@subroutine
def x_log_x(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@subroutine
def information(weights: Floats) -> float:
    """I(x) = s lg s - sum of x lg x, for weights that total s."""
    result = x_log_x(total(weights))
    for k in range(len(weights)):
        result -= x_log_x(weights[k])
    return result


@subroutine
def pair_information(first: float, second: float) -> float:
    return x_log_x(first + second) - x_log_x(first) - x_log_x(second)


@subroutine(fastmath={"contract"}, forceinline=True)
def _estimate_x_log_x(x: float32) -> float32:
    bits = np.float32(x).view(np.int32)
    exponent = float32(int32(((bits >> 23) & 0xFF) - 127))
    t = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32) - float32(1.5)
    a, b, c, d, e, f, g, h = _LOG2
    return x * (exponent + (((((((a * t + b) * t + c) * t + d) * t + e) * t + f) * t + g) * t + h))


@subroutine(hot=True, fastmath={"contract"})
def estimate_splits(
    left_0: Floats, left_1: Floats, total_0: float, total_1: float, estimates: Singles
) -> None:
    """For splits of two classes, the information left in both sides per unit of weight.

    There is no call and no branch, so eight splits go through at a time.
    """
    scale = 1.0 / (total_0 + total_1)
    for i in range(len(estimates)):
        a, b = float32(left_0[i] * scale), float32(left_1[i] * scale)
        c, d = float32((total_0 - left_0[i]) * scale), float32((total_1 - left_1[i]) * scale)
        left = _estimate_x_log_x(a + b) - _estimate_x_log_x(a) - _estimate_x_log_x(b)
        right = _estimate_x_log_x(c + d) - _estimate_x_log_x(c) - _estimate_x_log_x(d)
        estimates[i] = left + right
