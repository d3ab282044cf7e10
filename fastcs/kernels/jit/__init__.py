"""The decorators, the disk cache, and every use of Numba's internals."""
