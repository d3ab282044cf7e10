"""How a long fit tells whoever started it, however deep inside other estimators, how far it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called with the stage, the rounds done in it, and the rounds that it will take, if that is known.
Watcher = Callable[[str, int, int | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Hear of the fits that this thread runs within the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report_progress(stage: str, done: int, total: int | None = None) -> None:
    if watcher := _watcher.get():
        watcher(stage, done, total)
