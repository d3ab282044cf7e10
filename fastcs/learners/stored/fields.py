"""The named fields of one part of a stored model, each checked as it is read.

Kernels check no index, so a reader lets through only what a fit could have left in range. Files
must open for ever, so no field's name may change, whatever the attributes come to be called.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcs.kernels.common.arrays import Floats, Ints

Value = TypeVar("Value")
Shape = tuple[int | None, ...]  # None stands for any length

LARGEST_WEIGHT = 1e100  # far above any fit's, and low enough that no sum overflows


class DamageError(Exception):
    """A part of a model file breaks the format. The message says which."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise DamageError(fault)


class Record(dict[str, Any]):
    """Fields to be stored. Each is a value, a learner, a Record or a list of Records."""


class Fields:
    """A stored Record. Whatever is not as its reader asks raises DamageError."""

    def __init__(self, stored: Any, decode: Callable[[Any], Any]) -> None:
        require(isinstance(stored, dict), "a part of the model has no fields")
        self._stored: dict[str, Any] = stored
        self._decode = decode  # from a stored value or learner to the thing itself

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def names(self) -> list[str]:
        return list(self._stored)

    def record(self, name: str) -> "Fields":
        return Fields(self._raw(name), self._decode)

    def records(self, name: str, most: int) -> list["Fields"]:
        stored = self._raw(name)
        require(
            isinstance(stored, list) and 0 < len(stored) <= most, f"{name!r} has a wrong length"
        )
        return [Fields(item, self._decode) for item in stored]

    def anything(self, name: str) -> Any:
        return self._decode(self._raw(name))

    def value(self, name: str, kind: type[Value]) -> Value:
        value = self.anything(name)
        require(type(value) is kind, f"{name!r} is not of the type {kind.__name__}")
        return value

    def optional(self, name: str, kind: type[Value]) -> Value | None:
        """A field that may be absent, as in an earlier file, or None."""
        return None if self._stored.get(name) is None else self.value(name, kind)

    def floats(self, name: str, shape: Shape, low: float = -np.inf, high: float = np.inf) -> Floats:
        """An array of finite numbers from ``low`` to ``high``."""
        array = self.array(name, np.float64, shape)
        within = np.isfinite(array) & (array >= low) & (array <= high)
        require(within.all(), f"{name!r} holds a number that is out of range")
        return array

    def weights(self, name: str, *shape: int | None) -> Floats:
        return self.floats(name, shape, -LARGEST_WEIGHT, LARGEST_WEIGHT)

    def learned_classes(self, n_classes: int) -> Ints:
        """The codes of the classes that a fit has met."""
        learned = self.ints("learned_classes", (None,), 0, n_classes)
        require(len(learned) and (np.diff(learned) > 0).all(), "'learned_classes' is out of order")
        return learned

    def ints(self, name: str, shape: Shape, low: int, end: int) -> Ints:
        """An array of whole numbers from ``low`` up to, but not including, ``end``."""
        array = self.array(name, np.int32, shape)
        require(((array >= low) & (array < end)).all(), f"{name!r} holds an index out of range")
        return array

    def starts(self, name: str, n_parts: int, first: int, end: int) -> Ints:
        """The bounds that divide the range from ``first`` to ``end`` into ``n_parts``, in order."""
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
