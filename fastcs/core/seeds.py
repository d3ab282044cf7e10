"""A user's ``random_state``, in any of its forms, as a source of random numbers."""

from typing import TypeAlias

import numpy as np

from fastcs.core.errors import InputError

Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | np.random.RandomState | None


def generator(random_state: Seed) -> np.random.Generator:
    """A source of random numbers for a user's ``random_state``."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(
            "random_state must be a whole number of at least 0, a NumPy generator or None, "
            f"not {random_state!r}."
        ) from None
