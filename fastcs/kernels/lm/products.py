"""Sums of products over contiguous memory: the loops in which a fit spends its time."""

import numpy as np

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.functions import elementwise
from fastcs.kernels.lm.options import reduction, subroutine

# Twelve sums and their operands fill the sixteen vector registers of AVX2.
TILE_ROWS = 3
TILE_COLUMNS = 4


def tiled_zeros(*shape: int) -> Floats:
    """Zeros whose last two axes have room for whole tiles."""
    *stack, rows, columns = shape
    return aligned_zeros(*stack, rows + -rows % TILE_ROWS, columns + -columns % TILE_COLUMNS)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line; otherwise every second vector would straddle two."""
    size = int(np.prod(shape))
    cells = np.zeros(size + 8)
    start = -cells.ctypes.data % 64 // 8
    return cells[start : start + size].reshape(shape)


@reduction
def add_products(
    out: Floats, column: int, sign: float, left: Floats, right: Floats, start: int, stop: int
) -> None:
    """``out[i, column + j] += sign * left[i, start:stop] @ right[j, start:stop]``, for all i, j.

    It writes whole tiles, so ``out`` needs spare rows and columns, which receive rubbish.
    """
    last_i, last_j = len(left) - 1, len(right) - 1
    for j in range(0, len(right), TILE_COLUMNS):
        b0, b1 = right[j], right[min(j + 1, last_j)]
        b2, b3 = right[min(j + 2, last_j)], right[min(j + 3, last_j)]
        for i in range(0, len(left), TILE_ROWS):
            a0, a1, a2 = left[i], left[min(i + 1, last_i)], left[min(i + 2, last_i)]
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = 0.0
            for k in range(np.uint64(start), np.uint64(stop)):  # unsigned: no wrap-around test
                x0, x1, x2 = a0[k], a1[k], a2[k]
                s00, s10, s20 = s00 + x0 * b0[k], s10 + x1 * b0[k], s20 + x2 * b0[k]
                s01, s11, s21 = s01 + x0 * b1[k], s11 + x1 * b1[k], s21 + x2 * b1[k]
                s02, s12, s22 = s02 + x0 * b2[k], s12 + x1 * b2[k], s22 + x2 * b2[k]
                s03, s13, s23 = s03 + x0 * b3[k], s13 + x1 * b3[k], s23 + x2 * b3[k]
            _add_four(out[i], column + j, sign, s00, s01, s02, s03)
            _add_four(out[i + 1], column + j, sign, s10, s11, s12, s13)
            _add_four(out[i + 2], column + j, sign, s20, s21, s22, s23)


@elementwise
def _add_four(out: Floats, at: int, sign: float, a: float, b: float, c: float, d: float) -> None:
    out[np.uint64(at)] += sign * a
    out[np.uint64(at + 1)] += sign * b
    out[np.uint64(at + 2)] += sign * c
    out[np.uint64(at + 3)] += sign * d


@subroutine
def combine(out: Floats, coefficients: Floats, terms: Floats) -> None:
    """``out = coefficients @ terms``, for at least one term."""
    lead = (len(terms) - 1) % 3 + 1  # the first pass takes one to three terms, the others three
    a, b, c = terms[0], terms[min(1, lead - 1)], terms[lead - 1]
    x = coefficients[0]
    y = coefficients[1] if lead > 1 else 0.0
    z = coefficients[2] if lead > 2 else 0.0
    for i in range(len(out)):
        out[i] = x * a[i] + y * b[i] + z * c[i]
    for j in range(lead, len(terms), 3):
        a, b, c = terms[j], terms[j + 1], terms[j + 2]
        x, y, z = coefficients[j], coefficients[j + 1], coefficients[j + 2]
        for i in range(len(out)):
            out[i] += x * a[i] + y * b[i] + z * c[i]


@reduction
def dot(left: Floats, right: Floats) -> float:
    """Over the length of ``left``."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@subroutine
def fill(vector: Floats, value: float) -> None:
    for i in range(len(vector)):
        vector[i] = value


@subroutine
def clear(matrix: Floats) -> None:
    for i in range(len(matrix)):
        fill(matrix[i], 0.0)
