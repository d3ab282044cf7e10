"""A table that kernels read where it lies: an array in any order, or separate columns."""

from collections.abc import Sequence

import numpy as np
from numba import uint64

from fastcs.kernels.common.arrays import Floats, Records, record_type
from fastcs.kernels.jit.addresses import float_at
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import subroutine

PLACE = record_type(address=np.intp, step=np.intp)  # of a column's first value; bytes to the next


class Matrix(Bundle):
    places: Records  # (columns,) of PLACE
    n_rows: int
    owners: Sequence[Floats]  # what the addresses point into, kept alive


def as_matrix(columns: Floats | Sequence[Floats]) -> Matrix:
    """``columns`` is a transposed table, or a list of its columns. No value is copied."""
    places = np.empty(len(columns), PLACE)
    if isinstance(columns, np.ndarray):
        owners = [np.require(columns, np.float64, "A")]
        between, places["step"] = owners[0].strides
        places["address"] = owners[0].ctypes.data + between * np.arange(len(columns))
    else:
        owners = [np.require(column, np.float64, "A") for column in columns]
        places[:] = [(column.ctypes.data, column.strides[0]) for column in owners]
    return Matrix(places, owners[0].shape[-1], owners)


@subroutine
def value_at(matrix: Matrix, row: int, column: int) -> float:
    place = matrix.places[uint64(column)]
    return float_at(place.address + row * place.step)
