"""Each row's nearest neighbours, from blocks of dot products that BLAS has computed."""

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.jit.compiler import kernel, subroutine


@kernel
def offer_neighbours(
    squares: Floats,
    first_row: int,
    first_column: int,
    groups: Ints,
    nearest: Ints,
    distances: Floats,
    farthest: Floats,
) -> None:
    """Offer each pair of a block of squared distances to both of its rows, once.

    ``nearest`` and ``distances`` are rows × neighbours, the nearest first, and ``farthest`` is the
    last column of the distances. Rows of one group are no neighbours.
    """
    n_rows, n_columns = squares.shape
    bounds = farthest[first_column : first_column + n_columns]
    for i in range(n_rows):
        row, line = first_row + i, squares[i]
        bound = farthest[row]
        for j in range(max(row + 1 - first_column, 0), n_columns):
            if line[j] < max(bound, bounds[j]) and groups[row] != groups[first_column + j]:
                _insert(nearest, distances, farthest, row, first_column + j, line[j])
                _insert(nearest, distances, farthest, first_column + j, row, line[j])
                bound = farthest[row]


@subroutine
def _insert(
    nearest: Ints, distances: Floats, farthest: Floats, row: int, other: int, distance: float
) -> None:
    if distance >= farthest[row]:
        return
    place = distances.shape[1] - 1
    while place and distances[row, place - 1] > distance:
        distances[row, place], nearest[row, place] = (
            distances[row, place - 1],
            nearest[row, place - 1],
        )
        place -= 1
    distances[row, place], nearest[row, place] = distance, other
    farthest[row] = distances[row, distances.shape[1] - 1]
