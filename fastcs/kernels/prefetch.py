"""A hint to the processor, for loops that jump about in arrays too large for its cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

AHEAD = 24  # steps of such a loop that pass while memory answers
CACHED_BYTES = 256_000  # an array up to this size is near enough without hints


def prefetch(array: NDArray[Any], index: int) -> None:
    """Start to load ``array[index]``. The index may be out of range: a hint cannot fail."""


@type_callable(prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda array, index: types.none


@lower_builtin(prefetch, types.Array, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
    # To read, into every level of the cache, as data.
    builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])
    return context.get_dummy_value()
