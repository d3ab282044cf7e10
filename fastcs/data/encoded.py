"""A table that is encoded once, and whose subsets of rows share the work done on it."""

from collections.abc import Callable
from threading import RLock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcs.data.schema import Schema
from fastcs.data.separate_columns import Values
from fastcs.kernels.common.arrays import Floats, Ints

Product = TypeVar("Product")


class EncodedTable:
    """The distinct ``rows`` of ``source``, whose columns ``schema`` describes.

    Rows with one code in ``source_groups`` belong together, on one side of any held-out split.
    ``source_checked`` has the code of a row's true class where someone has verified it, else -1.
    """

    def __init__(
        self,
        schema: Schema,
        source: Values,
        source_groups: Ints | None = None,
        source_checked: Ints | None = None,
    ) -> None:
        self.schema = schema
        self.source = source
        self.source_groups = source_groups
        self.source_checked = source_checked
        self.rows: Ints = np.arange(len(source), dtype=np.int32)
        self._is_whole = True
        self._shared: dict[Callable[..., Any], Any] = {}
        self._lock = RLock()
        self.memo: dict[Any, Any] = {}  # work on these very rows, which lasts as long as they do

    def __len__(self) -> int:
        return len(self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return EncodedTable, (self.schema, self.values, self.groups, self.checked)

    @property
    def groups(self) -> Ints | None:
        return None if self.source_groups is None else self.source_groups[self.rows]

    @property
    def checked(self) -> Ints | None:
        return None if self.source_checked is None else self.source_checked[self.rows]

    @property
    def values(self) -> Floats:
        """The values of this table's rows. Do not write to them: they may be the caller's array."""
        joined = self.shared(_joined)
        return joined if self._is_whole else joined[self.rows]

    def take(self, selection: NDArray[Any]) -> "EncodedTable":
        """Select rows by a mask or by distinct positions, without copying any value."""
        part = object.__new__(EncodedTable)
        vars(part).update(vars(self), rows=self.rows[selection], _is_whole=False, memo={})
        return part

    def grouped(self, groups: Ints | None) -> "EncodedTable":
        """The same rows, in these groups."""
        twin = object.__new__(EncodedTable)
        vars(twin).update(vars(self), source_groups=None)
        if groups is not None:
            twin.source_groups = np.zeros(len(self.source), np.int32)
            twin.source_groups[self.rows] = groups
        return twin

    def knowing(self, groups: Ints | None, checked: Ints | None) -> "EncodedTable":
        """A whole table, with its rows' groups and checked labels."""
        twin = object.__new__(EncodedTable)
        vars(twin).update(vars(self), source_groups=groups, source_checked=checked, memo={})
        return twin

    def shared(self, build: Callable[["EncodedTable"], Product]) -> Product:
        """``build(table)``, cached for all subsets and threads. It may not read ``rows``."""
        with self._lock:
            if build not in self._shared:
                self._shared[build] = build(self)
            return self._shared[build]


def _joined(table: EncodedTable) -> Floats:
    return np.asarray(table.source)
