"""The backend that needs only Numba's public API: a slower first start, and the same results."""

import dataclasses
from collections import namedtuple
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from fastcs.kernels.jit.cache import caching_in, writable_folder

CACHE_FOLDER = writable_folder("public")
_HINTS = ("_nrt", "forceinline")  # options that change only the speed, and may not last


class BundleBase:
    """Kernels get a named tuple in its place, with None for what only Python sees."""

    _Tuple: Any
    _tuple: tuple[Any, ...]

    def __init_subclass__(cls) -> None:
        if dataclasses.is_dataclass(cls):
            names = [field.name for field in dataclasses.fields(cls)]
            cls._Tuple = namedtuple(cls.__name__, names, rename=True, module=cls.__module__)
            cls._Tuple.__qualname__ = f"{cls.__qualname__}._Tuple"  # the disk cache finds it so

    def __post_init__(self) -> None:
        members = [getattr(self, name, None) for name in self._Tuple._fields]
        vars(self)["_tuple"] = self._Tuple._make(
            _unbundled(member) if isinstance(member, BundleBase | np.ndarray) else None
            for member in members
        )


def _unbundled(value: Any) -> Any:
    return value._tuple if isinstance(value, BundleBase) else value


class _Kernel:
    """A dispatcher that takes Bundles."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        update_wrapper(self, dispatcher, updated=())

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        keywords = {name: _unbundled(value) for name, value in keywords.items()}
        return self._dispatcher(*map(_unbundled, arguments), **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dispatcher, name)


def make_kernel(
    function: Callable[..., Any], *, branchy: bool, allocates: bool, **options: Any
) -> Any:
    options = _accepted({"_nrt": allocates} | options)
    if not CACHE_FOLDER:
        return _Kernel(numba.njit(function, **options))
    with caching_in(CACHE_FOLDER):
        return _Kernel(numba.njit(function, cache=True, **options))


def make_subroutine(
    function: Callable[..., Any], *, allocates: bool, hot: bool, **options: Any
) -> None:
    register_jitable(**_accepted({"_nrt": allocates} | options))(function)


def _accepted(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _HINTS or _takes(name)}


@cache
def _takes(option: str) -> bool:
    try:
        numba.njit("void()", **{option: False})(lambda: None)
    except Exception:
        return False
    return True


@numba.njit(locals={"pointer": numba.types.voidptr}, **_accepted({"_nrt": True}))
def float_at(address: int) -> float:
    pointer = numba.uintp(address)
    return numba.carray(pointer, 1, np.float64)[0]


@register_jitable
def prefetch_at(address: int) -> None:
    pass


@register_jitable
def leading_zeros(number: int) -> int:
    count = 64 if number >= 0 else 0
    while number > 0:
        number >>= 1
        count -= 1
    return count
