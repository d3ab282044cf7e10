"""One small kernel that uses every internal, to learn whether this Numba still has them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcs.kernels.jit import internals
from fastcs.kernels.jit.internals import float_at, leading_zeros, prefetch_at


@dataclass
class _Sample(internals.BundleBase):
    cells: Any
    inner: Any


def _corner(sample: _Sample) -> float:
    return sample.inner.cells[1, 1]


def _read(address: int) -> float:
    prefetch_at(address)
    return float_at(address)


def _total(sample: _Sample, address: int, number: int) -> float:
    return _corner(sample) + _read(address) + leading_zeros(number)


def run() -> None:
    """Raise unless the kernel compiles, answers rightly, and does so again from the disk cache."""
    internals.make_subroutine(_corner, allocates=False, hot=False, forceinline=True)
    internals.make_subroutine(_read, allocates=False, hot=True)
    cells = np.array([[100.0, 200.0], [300.0, 400.0]])
    sample = _Sample(None, _Sample(cells, None))
    for _ in range(2 if internals.CACHE_FOLDER else 1):
        total = internals.make_kernel(_total, branchy=True, allocates=False)
        if total(sample, cells.ctypes.data, 1) != 400 + 100 + 63:
            raise RuntimeError("A kernel gave a wrong answer.")
    if internals.CACHE_FOLDER and not (total.stats.cache_hits or total._cache.is_unwritable):
        raise RuntimeError("A kernel was not found in the cache.")
