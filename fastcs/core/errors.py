"""The errors and warnings that users read, and the checks on parameters that raise them."""

import errno
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real

import numpy as np


class InputError(ValueError):
    """A user's mistake. The command line prints its message and exits with status 2."""


class SaturationWarning(UserWarning):
    """Label noise and costs push a learner towards giving every row the same class.

    Examples
    --------
    >>> import warnings
    >>> from fastcs import SaturationWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", SaturationWarning)  # a fit in this block stops at one
    """


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which of several things an InputError from this block concerns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error.__cause__


def lacks_memory(error: BaseException) -> bool:
    """Whether memory ran out: for an array, a mapped file, a thread's stack or a library."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    signs = ("can't start new thread", "Failed to launch worker thread", "failed to map segment")
    return not isinstance(error, InputError) and any(sign in str(error) for sign in signs)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called fastcs, however deep the check lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastcs."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def plain(value: object) -> object:
    """The Python value of a NumPy scalar, which prints as a user would type it."""
    return value.item() if isinstance(value, np.generic) else value


def listing(values: Iterable[object], most: int = 10) -> str:
    """Values for a message: quoted, and cut short where there are many."""
    items = list(values)
    shown = ", ".join(repr(plain(value)) for value in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(plain(value), type(choice)) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {listing(choices, 30)}, not {plain(value)!r}.")


def check_number(
    name: str, value: object, low: float, high: float = np.inf, *, whole: bool = False
) -> None:
    """Require a finite number from ``low`` to ``high``, both included."""
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if low <= number <= high and np.isfinite(number):
            return
    kind = "a whole number" if whole else "a number"
    bounds = f"of at least {low:,}" if high == np.inf else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be {kind} {bounds}, not {plain(value)!r}.")
