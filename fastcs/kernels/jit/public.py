"""The backend that needs only Numba's public API: a slower first start, and the same results."""

import dataclasses
from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from fastcs.kernels.jit.cache import DAMAGE, caching_in, writable_folder

CACHE_FOLDER = writable_folder("public")
_HINTS = ("_nrt", "forceinline")  # options that change only the speed, and may not last


class BundleBase:
    """Kernels get a named tuple in its place, with None for what only Python sees."""

    _Tuple: Any
    _tuple: tuple[Any, ...]

    def __init_subclass__(cls) -> None:
        if dataclasses.is_dataclass(cls):
            names = [field.name for field in dataclasses.fields(cls)]
            cls._Tuple = namedtuple(cls.__name__, names, rename=True, module=cls.__module__)  # type: ignore[misc]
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
    """A dispatcher that takes Bundles, and outlives a damaged or full disk cache."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._dispatcher = self._uncached = numba.njit(function, **options)
        if CACHE_FOLDER:
            with caching_in(CACHE_FOLDER), suppress(RuntimeError):  # it may have filled up since
                self._dispatcher = numba.njit(function, cache=True, **options)
        update_wrapper(self, self._dispatcher, updated=())

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        arguments = tuple(map(_unbundled, arguments))
        keywords = {name: _unbundled(value) for name, value in keywords.items()}
        # A read can fail, and then the write. Both come before the kernel runs, and Numba keeps
        # in memory what it could not write.
        for _ in range(3):
            try:
                return self._dispatcher(*arguments, **keywords)
            except DAMAGE:
                self._remove_files()
        self._dispatcher = self._uncached
        return self._dispatcher(*arguments, **keywords)

    def _remove_files(self) -> None:
        for file in CACHE_FOLDER.rglob(f"*.{self.__name__}-*.nb[ic]") if CACHE_FOLDER else ():
            with suppress(OSError):
                file.unlink()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dispatcher, name)


def make_kernel(
    function: Callable[..., Any], *, branchy: bool, allocates: bool, **options: Any
) -> Any:
    return _Kernel(function, _accepted({"_nrt": allocates} | options))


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
