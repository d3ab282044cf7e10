"""Ctrl-C for work on other threads: Python raises it in the main thread alone."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())


def stop_if_abandoned() -> None:
    """Call between kernels. It ends a thread's work once nobody waits for the result."""
    if any(event.is_set() for event in _abandoned.get()):
        raise KeyboardInterrupt


@contextmanager
def stoppable(work: Callable[..., Result]) -> Iterator[Callable[..., Result]]:
    """``work`` for other threads, which give it up when this block is left."""
    events = (*_abandoned.get(), threading.Event())

    def watched(*arguments: Any) -> Result:
        token = _abandoned.set(events)
        try:
            return work(*arguments)
        finally:
            _abandoned.reset(token)

    try:
        yield watched
    finally:
        events[-1].set()


def call_kernel(is_long: bool, kernel: Callable[..., Result], *arguments: Any) -> Result:
    """One of a fit's many calls. The main thread hands a long one to another thread, and waits.

    After Ctrl-C that call runs to its end, so it may write only to arrays that are then dropped.
    """
    stop_if_abandoned()
    if not is_long or threading.current_thread() is not threading.main_thread():
        return kernel(*arguments)
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(kernel(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)  # so that the process need not wait for it
    thread.start()
    while not outcome.done():
        thread.join(0.1)  # on Windows, Ctrl-C does not end a wait that has no limit
    return outcome.result()
