"""Ending on SIGTERM or SIGHUP as tidily as on Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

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
