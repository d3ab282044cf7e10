"""Bundles that kernels take by address.

Numba passes a NamedTuple by value, as seven numbers or more for each array. A workspace of forty
arrays would be unpacked at each call from Python, and copied at each call between kernels, in code
that takes long to compile. A Bundle lists its arrays' addresses and shapes once, and a kernel gets
the address of that list.
"""

import zlib
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray


class BundleBase:
    _listing: NDArray[np.intp]
    _address: int
    _numba_type_: "_BundleType"

    def __post_init__(self) -> None:
        members: list[tuple[str, int, Any]] = []
        numbers: list[int] = []
        for name, value in vars(self).items():
            if isinstance(value, BundleBase):
                members.append((name, len(numbers), value._numba_type_))
                numbers += value._listing.tolist()
            elif value is None:
                members.append((name, len(numbers), types.none))
            elif isinstance(value, np.ndarray):
                if not value.flags.carray:
                    raise ValueError(f"{name} is no C-ordered, writable array.")
                members.append((name, len(numbers), _array_type(value.dtype, value.ndim)))
                numbers += [value.ctypes.data, *value.shape]
        listing = np.array(numbers, np.intp)
        kind = _bundle_type(type(self).__name__, tuple(members))
        vars(self).update(_listing=listing, _address=listing.ctypes.data, _numba_type_=kind)


class _BundleType(types.Type):
    def __init__(self, name: str, members: tuple[tuple[str, int, Any], ...]) -> None:
        self.members = members  # each one's name, place in the listing, and type
        # Compiled functions are named after their types, and those of two kinds must not clash.
        super().__init__(f"{name}{zlib.crc32(repr(members).encode()):x}")


_bundle_type = cache(_BundleType)
register_model(_BundleType)(models.OpaqueModel)


@cache
def _array_type(dtype: np.dtype[Any], ndim: int) -> Any:
    return types.Array(numba.from_dtype(dtype), ndim, "C")


@unbox(_BundleType)
def _unbox(kind: _BundleType, bundle: Any, boxing: Any) -> Any:
    number = boxing.pyapi.object_getattr_string(bundle, "_address")
    address = boxing.pyapi.long_as_voidptr(number)
    boxing.pyapi.decref(number)
    return NativeValue(address)


@infer_getattr
class _Members(AttributeTemplate):
    key = _BundleType

    def generic_resolve(self, kind: _BundleType, name: str) -> Any:
        return next((member for field_name, _, member in kind.members if field_name == name), None)


@lower_getattr_generic(_BundleType)
def _member(context: Any, builder: Any, kind: _BundleType, address: Any, name: str) -> Any:
    place, member = next(entry[1:] for entry in kind.members if entry[0] == name)
    if member == types.none:
        return context.get_dummy_value()
    listing = builder.bitcast(address, cgutils.intp_t.as_pointer())
    start = builder.gep(listing, [cgutils.intp_t(place)], inbounds=True)
    if isinstance(member, _BundleType):
        return builder.bitcast(start, cgutils.voidptr_t)

    def listed(i: int, form: ir.Type) -> Any:
        cell = builder.gep(start, [cgutils.intp_t(i)], inbounds=True)
        value = builder.load(builder.bitcast(cell, form.as_pointer()))
        # No store changes a listing. Knowing that, LLVM moves these loads out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    array = context.make_array(member)(context, builder)
    shape = [listed(1 + axis, cgutils.intp_t) for axis in range(member.ndim)]
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(member.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, listed(0, array.data.type), shape, strides, strides[-1], meminfo=None)
    return array._getvalue()
