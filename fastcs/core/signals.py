"""Ending on SIGTERM or SIGHUP as tidily as on Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def cleaning_up_on_termination() -> Iterator[None]:
    """These signals unwind the block as Ctrl-C does, and then end the process as they would have.

    A signal that the program handles or ignores is left alone. Only the main thread gets signals.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    caught: list[int] = []

    def unwind(number: int, _: object) -> None:
        caught.append(number)
        raise KeyboardInterrupt

    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])
