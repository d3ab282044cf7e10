"""tanh, exp and log to double precision, in arithmetic that a loop can vectorise.

A call into the C library would keep the loop scalar, and take longer than the rest of a small step.
"""

import numpy as np

from fastcs.kernels.jit.compiler import subroutine

# For a function within a loop that has to vectorise.
elementwise = subroutine(fastmath={"contract"}, forceinline=True)

_LN2 = float(np.log(2.0))
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_LOW_BITS = 2.0**_MANTISSA_BITS  # added to a whole number, it moves that to the float's low bits
_SQRT_HALF_BITS = int(np.sqrt(np.float64(0.5)).view(np.int64))
_ATANH_SERIES = tuple(2.0 / power for power in range(21, 0, -2))

LOGIT_RANGE = 300.0  # keeps the product of two probabilities a normal float


@elementwise
def _exp_parts(x: float, bound: float) -> tuple[float, float, float]:
    """exp(x) = scale · (even + odd) / (even - odd), for x clipped to ±bound. NaN stays NaN.

    The scale is a power of two, and the fraction is the [6/6] Padé approximant of what is left.
    """
    x = bound if x > bound else x
    x = -bound if x < -bound else x
    twos = np.rint(x * (1 / _LN2))
    rest = x - twos * _LN2
    square = rest * rest
    even = 1.0 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665280)))
    odd = rest * (0.5 + square * (1 / 66 + square * (1 / 15840)))
    exponent = np.float64(twos + (_LOW_BITS + _EXPONENT_BIAS)).view(np.int64)
    return np.int64(exponent << _MANTISSA_BITS).view(np.float64), even, odd


@elementwise
def exp(x: float) -> float:
    scale, even, odd = _exp_parts(x, LOGIT_RANGE)
    return scale * (even + odd) / (even - odd)


@elementwise
def tanh(x: float) -> float:
    scale, even, odd = _exp_parts(x + x, 40.0)
    below, above = scale - 1.0, scale + 1.0
    return (below * even + above * odd) / (above * even + below * odd)


@elementwise
def log(x: float) -> float:
    """Of a positive normal float or NaN, as m·2ᵏ with log m = 2·atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    rest = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)
    ratio = (rest - 1.0) / (rest + 1.0)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(np.float64(np.int32(twos)) * _LN2 + ratio * series) if x == x else x
