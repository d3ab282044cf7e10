"""Ending on SIGTERM or SIGHUP as tidily as on Ctrl-C, and losing none of them."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_caught: list[int] = []


@contextmanager
def cleaning_up_on_termination() -> Iterator[None]:
    """These signals unwind the block as Ctrl-C does, and then end the process as they would have.

    A signal that the program handles or ignores is left alone. Only the main thread gets signals.
    Python drops an exception that is raised in a finaliser, so each inner block raises it again.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    if is_main and _caught and not sys.exc_info()[1]:  # and yet nothing is unwinding
        raise KeyboardInterrupt

    def unwind(number: int, _: object) -> None:
        _caught.append(number)
        raise KeyboardInterrupt

    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if taken and _caught:
            signal.raise_signal(_caught[0])


@contextmanager
def repeating_dropped_interrupts() -> Iterator[None]:
    """Python drops a Ctrl-C that comes while a finaliser runs. In this block, it comes again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = sys.unraisablehook

    def hook(dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main).start()
        else:
            before(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = before
