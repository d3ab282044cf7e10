"""Single instructions that Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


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
