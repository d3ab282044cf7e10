"""Information in bits."""

import math

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.compiler import subroutine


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
    if first <= 0 or second <= 0:
        return 0.0
    both = first + second
    return -first * math.log2(first / both) - second * math.log2(second / both)
