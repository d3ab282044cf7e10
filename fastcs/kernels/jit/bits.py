"""Counting bits."""

from fastcs.kernels.jit.compiler import backend

leading_zeros = backend.leading_zeros  # of a 64-bit integer
