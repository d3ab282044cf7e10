"""Arrays that kernels reach through addresses: Bundles, and the columns of a Matrix."""

import copy
import gc

import numpy as np
import pytest

from fastcs.kernels.common.matrix import as_matrix, value_at
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel

TABLE = np.arange(35.0).reshape(7, 5)


class Inner(Bundle):
    cells: np.ndarray
    absent: None = None


class Outer(Bundle):
    note: str
    inner: Inner
    out: np.ndarray


@kernel
def copy_cells(outer):
    for i, j, k in np.ndindex(outer.inner.cells.shape):
        outer.out[i, j, k] = outer.inner.cells[i][j, k]
    return outer.inner.absent


@kernel
def read(matrix, out):
    for row, column in np.ndindex(out.shape):
        out[row, column] = value_at(matrix, row, column)


@pytest.mark.parametrize("dtype", [np.int16, np.float64])
@pytest.mark.parametrize("shape", [(2, 3, 4), (1, 5, 1), (0, 2, 2)])
def test_a_kernel_reads_and_writes_the_arrays_themselves(dtype, shape):
    cells = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    outer = Outer("for Python alone", Inner(cells.copy()), np.full(shape, -1.0))
    gc.collect()
    assert copy_cells(outer) is None
    np.testing.assert_array_equal(outer.out, cells)


def test_kinds_differ_in_name_where_their_arrays_do():
    """Cached machine code is found by name, and may come from several processes."""
    arrays = np.zeros(2), np.zeros(3), np.zeros(2, int), np.zeros((2, 2)), None
    assert len({Inner(cells)._numba_type_.name for cells in arrays}) == 4


@pytest.mark.parametrize("cells", [TABLE.T, TABLE[::2], np.frombuffer(bytes(8))])
def test_an_array_that_a_kernel_would_misread_or_spoil_is_refused(cells):
    with pytest.raises(ValueError, match="cells is no C-ordered, writable array"):
        Inner(cells)


def test_a_copy_would_point_into_the_original_and_is_refused():
    with pytest.raises(TypeError, match="holds addresses"):
        copy.deepcopy(Inner(TABLE))


@pytest.mark.parametrize("as_columns", [np.transpose, lambda table: list(table.T)])
@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        np.asfortranarray(TABLE),
        TABLE[::-2, ::-1],
        TABLE[:1, :1],
        TABLE.astype(np.float32),
        TABLE.astype(">f8"),
        np.broadcast_to(TABLE[0], (3, 5)),
        np.frombuffer(b"\0" + TABLE.tobytes(), offset=1).reshape(7, 5),
    ],
)
def test_a_matrix_reads_any_layout(table, as_columns):
    matrix, out = as_matrix(as_columns(table)), np.empty(table.shape)
    gc.collect()
    read(matrix, out)
    np.testing.assert_array_equal(out, table)
    assert matrix.n_rows == len(table)
