"""Reading at an address, and a hint to load from one soon."""

from typing import Any

from numba import int64
from numpy.typing import NDArray

from fastcs.kernels.jit.compiler import backend, subroutine

AHEAD = 24  # the steps of a loop that pass while memory answers
CACHED_BYTES = 256_000  # an array up to this size is near enough without hints

float_at = backend.float_at
prefetch_at = backend.prefetch_at  # any address will do: a hint cannot fail


@subroutine
def prefetch(array: NDArray[Any], index: int) -> None:
    """Start to load ``array[index]``, for loops that jump about in a large array."""
    prefetch_at(int64(array.ctypes.data) + index * array.itemsize)
