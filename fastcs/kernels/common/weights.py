"""Vectors of class weights, and the class weights of a stretch of rows."""

from fastcs.kernels.common.arrays import Floats, Longs
from fastcs.kernels.common.keys import label_of, look_ahead, row_of
from fastcs.kernels.jit.compiler import subroutine

SHORTFALL = 1e-5  # a weight reaches a minimum if it falls short by no more than this


@subroutine
def total(weights: Floats) -> float:
    result = 0.0
    for k in range(len(weights)):
        result += weights[k]
    return result


@subroutine
def heaviest(class_weights: Floats) -> int:
    """The first class of the greatest weight, whatever rounding did to a tie."""
    best = 0
    for k in range(1, len(class_weights)):
        if class_weights[k] > class_weights[best] * (1 + 1e-12):
            best = k
    return best


@subroutine
def add_weights(target: Floats, class_weights: Floats, share: float) -> None:
    for k in range(len(target)):
        target[k] += share * class_weights[k]


@subroutine
def copy_weights(source: Floats, target: Floats) -> None:
    for k in range(len(target)):
        target[k] = source[k]


@subroutine
def clear_weights(target: Floats) -> None:
    for k in range(len(target)):
        target[k] = 0.0


@subroutine(hot=True)
def sum_by_class(keys: Longs, weight: Floats, class_weights: Floats) -> None:
    """``weight`` is by row, or empty where all rows weigh 1."""
    if len(class_weights) == 2 and len(weight) == 0:
        ones = 0
        for i in range(len(keys)):
            ones += keys[i] & 1
        class_weights[0], class_weights[1] = len(keys) - ones, ones
        return
    if len(class_weights) == 2:  # sums in registers
        first = second = 0.0
        for i in range(len(keys)):
            look_ahead(weight, keys, i)
            row_weight, label = weight[row_of(keys[i])], keys[i] & 1
            first += row_weight * (1 - label)
            second += row_weight * label
        class_weights[0], class_weights[1] = first, second
        return
    clear_weights(class_weights)
    for i in range(len(keys)):
        class_weights[label_of(keys[i])] += weight[row_of(keys[i])] if len(weight) else 1.0
