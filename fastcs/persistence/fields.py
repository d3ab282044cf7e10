"""The named fields of one part of a model file, each checked as it is read."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.persistence.container import require
from fastcs.persistence.values import Arrays, from_json, to_json

Value = TypeVar("Value")
Shape = tuple[int | None, ...]  # None stands for any length


class Record(dict[str, Any]):
    """Fields to be stored. Each is a value, a Record or a list of Records."""

    def to_json(self, arrays: Arrays) -> dict[str, Any]:
        return {name: _field_to_json(value, arrays) for name, value in self.items()}


def _field_to_json(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, Record):
        return value.to_json(arrays)
    if isinstance(value, list) and value and isinstance(value[0], Record):
        return [record.to_json(arrays) for record in value]
    return to_json(value, arrays)


class Fields:
    """A stored Record. Whatever is not as its reader asks raises DamageError."""

    def __init__(self, stored: Any, arrays: dict[int, NDArray[Any]]) -> None:
        require(isinstance(stored, dict), "a part of the model has no fields")
        self._stored: dict[str, Any] = stored
        self._arrays = arrays

    def names(self) -> list[str]:
        return list(self._stored)

    def record(self, name: str) -> "Fields":
        return Fields(self._raw(name), self._arrays)

    def records(self, name: str, most: int) -> list["Fields"]:
        stored = self._raw(name)
        require(
            isinstance(stored, list) and 0 < len(stored) <= most, f"{name!r} has a wrong length"
        )
        return [Fields(item, self._arrays) for item in stored]

    def is_record(self, name: str) -> bool:
        """Whether the field is a Record: those have several keys, and a value has at most one."""
        stored = self._raw(name)
        return isinstance(stored, dict) and len(stored) > 1

    def anything(self, name: str) -> Any:
        return from_json(self._raw(name), self._arrays)

    def value(self, name: str, kind: type[Value]) -> Value:
        value = self.anything(name)
        require(type(value) is kind, f"{name!r} is not of the type {kind.__name__}")
        return value

    def floats(self, name: str, shape: Shape, low: float = -np.inf, high: float = np.inf) -> Floats:
        """An array of finite numbers from ``low`` to ``high``."""
        array = self.array(name, np.float64, shape)
        within = np.isfinite(array) & (array >= low) & (array <= high)
        require(within.all(), f"{name!r} holds a number that is out of range")
        return array

    def ints(self, name: str, shape: Shape, low: int, end: int) -> Ints:
        """An array of whole numbers from ``low`` up to, but not including, ``end``."""
        array = self.array(name, np.int32, shape)
        require(((array >= low) & (array < end)).all(), f"{name!r} holds an index out of range")
        return array

    def starts(self, name: str, n_parts: int, first: int, end: int) -> Ints:
        """The bounds that cut the range from ``first`` to ``end`` into ``n_parts``, in order."""
        array = self.ints(name, (n_parts + 1,), first, end + 1)
        is_whole = array[0] == first and array[-1] == end
        require(is_whole and (np.diff(array) >= 0).all(), f"{name!r} is out of order")
        return array

    def array(self, name: str, dtype: type, shape: Shape) -> NDArray[Any]:
        array = self.value(name, np.ndarray)
        require(array.dtype == dtype, f"{name!r} holds numbers of a wrong type")
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        require(fits, f"{name!r} has a wrong shape")
        return array

    def _raw(self, name: str) -> Any:
        require(name in self._stored, f"{name!r} is absent")
        return self._stored[name]


def ascends_within(codes: Ints, starts: Ints) -> bool:
    """Whether each run ``codes[starts[i] : starts[i + 1]]`` is strictly ascending."""
    return bool(np.isin(np.flatnonzero(np.diff(codes) <= 0) + 1, starts).all())
