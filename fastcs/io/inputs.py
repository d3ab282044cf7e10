"""The one guard against overwriting a file that a command reads.

Readers report each file that they open, and `fastcs.io.atomic` checks each file that is written.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastcs.core.errors import InputError

_inputs: set[Path] | None = None  # None outside a command: a program may rewrite what it has read


@contextmanager
def protecting_inputs() -> Iterator[None]:
    global _inputs
    before, _inputs = _inputs, set()
    try:
        yield
    finally:
        _inputs = before


def protect(path: Path) -> None:
    if _inputs is not None:
        _inputs.add(path.expanduser())


def check_not_input(out: Path) -> None:
    """Refuse a path that leads to an input, by its name or through a link."""
    for path in sorted(_inputs or ()):
        with suppress(OSError):  # one of them does not exist
            if out.is_file() and out.samefile(path):
                raise InputError(
                    f"Writing {out} would overwrite the input {path}. Choose another --out."
                )
