"""What Numba has no words for: reading at an address, and a hint to load from one soon."""

from typing import Any

from llvmlite import ir
from numba import int64, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from fastcs.kernels.jit.compiler import subroutine

AHEAD = 24  # the steps of a loop that pass while memory answers
CACHED_BYTES = 256_000  # an array up to this size is near enough without hints


@intrinsic
def float_at(typing: Any, address: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.DoubleType().as_pointer()))

    return types.float64(types.intp), lower


@intrinsic
def prefetch_at(typing: Any, address: Any) -> Any:
    """Any address will do: a hint cannot fail."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        # To read, into every level of the cache, as data.
        builder.call(hint, [pointer, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(types.intp), lower


@subroutine
def prefetch(array: NDArray[Any], index: int) -> None:
    """Start to load ``array[index]``, for loops that jump about in a large array."""
    prefetch_at(int64(array.ctypes.data) + index * array.itemsize)
