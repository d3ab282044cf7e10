"""Word of the times when Numba compiles or loads a kernel."""

from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

Event, Listener = event.Event, event.Listener


def listening_to_compiler(listener: Any) -> AbstractContextManager[Any]:
    """Within this block, ``listener`` hears each thread take and release the compiler's lock."""
    return event.install_listener("numba:compiler_lock", listener)
