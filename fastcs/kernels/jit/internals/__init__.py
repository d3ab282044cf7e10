"""The backend that builds on Numba's internals, for a short first start and cheap calls."""

from numba.cpython.unsafe.numbers import leading_zeros

from fastcs.kernels.jit.internals.bundles import BundleBase
from fastcs.kernels.jit.internals.dispatch import CACHE_FOLDER, make_kernel
from fastcs.kernels.jit.internals.intrinsics import float_at, prefetch_at
from fastcs.kernels.jit.internals.linking import make_subroutine

__all__ = [
    "CACHE_FOLDER",
    "BundleBase",
    "float_at",
    "leading_zeros",
    "make_kernel",
    "make_subroutine",
    "prefetch_at",
]
