"""The array types that kernels take. Each other dtype or layout would compile again."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int32]  # rows, class codes and nodes: half the memory traffic of int64
Words = NDArray[np.int64]
Shorts = NDArray[np.int16]
Bytes = NDArray[np.uint8]
Records = NDArray[Any]
Record = Any  # one element of Records: a reference, whose fields a kernel can set


class Matrix(NamedTuple):
    """A table in either memory order, so that kernels read it uncopied and compile once.

    The value at (row, column) is ``cells[row * row_step + column * column_step]``.
    """

    cells: Floats
    row_step: int
    column_step: int


def as_matrix(values: Floats) -> Matrix:
    """View a rows × columns array as a Matrix; only a strided array is copied."""
    n_rows, n_columns = values.shape
    by_column = values.flags.f_contiguous and not values.flags.c_contiguous
    cells = np.require(values.ravel("F" if by_column else "C"), np.float64, "A").view()
    cells.flags.writeable = False
    return Matrix(cells, 1, n_rows) if by_column else Matrix(cells, n_columns, 1)


def record_type(**fields: type) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, in kernels and in Python."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))
