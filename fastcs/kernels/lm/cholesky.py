"""The Cholesky factor L of the damped normal equations, their solution, and their inverse's trace.

L takes the place of the matrix's lower triangle. Whatever lies above the diagonal is rubbish.
"""

import numpy as np

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.lm.options import subroutine
from fastcs.kernels.lm.products import TILE_COLUMNS, TILE_ROWS, add_products, clear, dot

BAND = 48  # rows that stay in cache while L streams past them; a whole number of tiles


@subroutine
def factorise(matrix: Floats, size: int) -> bool:
    """False where the leading size × size matrix is not positive definite, or not finite."""
    for top in range(0, size, BAND):
        bottom = min(top + BAND, size)
        band = matrix[top:bottom]
        for left in range(0, bottom, TILE_COLUMNS):
            right = min(left + TILE_COLUMNS, size)
            add_products(matrix[top:], left, -1.0, band, matrix[left:right], 0, left)
            for j in range(left, right):
                if j >= top:
                    pivot = matrix[j, j]
                    for k in range(left, j):
                        pivot -= matrix[j, k] ** 2
                    if not 0.0 < pivot < np.inf:
                        return False
                    matrix[j, j] = np.sqrt(pivot)
                _finish_column(matrix[max(top, j + 1) : bottom], matrix[j], left, j)
    return True


@subroutine
def _finish_column(rows: Floats, pivot_row: Floats, left: int, j: int) -> None:
    """Forward substitution for column j of ``rows``; columns before ``left`` are already in it."""
    for k in range(left, j):
        coefficient = pivot_row[k]
        for i in range(len(rows)):
            rows[i, j] -= rows[i, k] * coefficient
    reciprocal = 1.0 / pivot_row[j]
    for i in range(len(rows)):
        rows[i, j] *= reciprocal


@subroutine
def solve(factor: Floats, vector: Floats) -> None:
    """Replace ``vector`` with the solution x of L L' x = vector."""
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(vector[:i], factor[i])) / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = value = vector[i] / factor[i, i]
        for j in range(i):
            vector[j] -= value * factor[i, j]


@subroutine
def inverse_trace(factor: Floats, size: int, scratch: Floats) -> float:
    """The trace of (L L')⁻¹: the sum of the squares of L⁻¹, BAND of its columns at a time."""
    total = 0.0
    for top in range(0, size, BAND):
        band = scratch[: min(BAND, size - top)]
        clear(band)
        for i in range(len(band)):
            band[i, top + i] = 1.0
        for left in range(top, size, TILE_COLUMNS):
            right = min(left + TILE_COLUMNS, size)
            begun = band[: right - top + (top - right) % TILE_ROWS]  # the others are still zero
            add_products(scratch, left, -1.0, begun, factor[left:right], top, left)
            for j in range(left, right):
                _finish_column(begun, factor[j], left, j)
        for i in range(len(band)):
            total += dot(band[i, top:size], band[i, top:size])
    return total
