"""What happens around a compilation, through Numba's event API."""

import gc
import sys
from typing import Any

from numba.core import event


class _CompileNotice(event.Listener):
    def __init__(self, notice: str) -> None:
        self.notice = notice

    def on_start(self, compilation: event.Event) -> None:
        if self.notice and _ours(compilation) and sys.stderr and sys.stderr.isatty():
            print(self.notice, file=sys.stderr)
            self.notice = ""

    def on_end(self, compilation: event.Event) -> None:
        pass


class _CollectorPause(event.Listener):
    paused_for: Any = None

    def on_start(self, compilation: event.Event) -> None:
        if gc.isenabled() and (dispatcher := _ours(compilation)):
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, compilation: event.Event) -> None:
        if self.paused_for and _ours(compilation) is self.paused_for:
            self.paused_for = None
            gc.enable()


def _ours(compilation: event.Event) -> Any:
    """The dispatcher that compiles, if it is one of fastcs and the event still names it."""
    try:
        dispatcher = compilation.data["dispatcher"]
        return dispatcher if dispatcher.py_func.__module__.startswith("fastcs.kernels") else None
    except (AttributeError, KeyError, TypeError):
        return None


def announce_compiling(notice: str) -> None:
    """Tell a person at a terminal, once, why the first call is slow."""
    event.register("numba:compile", _CompileNotice(notice))


def pause_collector_while_compiling() -> None:
    """Compiling makes millions of objects, and searching them for cycles took an eighth of it."""
    event.register("numba:compile", _CollectorPause())
