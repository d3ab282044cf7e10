"""Random numbers that depend only on what they are drawn for, not on the order of asking."""

from fastcs.kernels.jit.compiler import subroutine


@subroutine(forceinline=True)
def derive(seed: int, index: int) -> int:
    """32 random bits, which may serve as a seed in turn: MurmurHash3's finaliser."""
    bits = (seed + index * 0x9E3779B9) & 0xFFFFFFFF
    bits = ((bits ^ (bits >> 16)) * 0x85EBCA6B) & 0xFFFFFFFF
    bits = ((bits ^ (bits >> 13)) * 0xC2B2AE35) & 0xFFFFFFFF
    return bits ^ (bits >> 16)


@subroutine(forceinline=True)
def uniform(seed: int, index: int) -> float:
    return derive(seed, index) * 2.0**-32
