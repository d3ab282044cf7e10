"""Writing a file so that it holds either what it held before or all that is new."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fastcs.core.signals import cleaning_up_on_termination

_DRAFT = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of ``path`` if the block ends well."""
    if path.exists() and not path.is_file():  # a pipe or a device
        with _naming(path), path.open("wb") as stream:
            yield stream
        return
    with drafting(path) as draft, draft.open("wb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """An empty file beside ``path``, which takes its place if the block ends well."""
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".{secrets.token_hex(8)}{_DRAFT}")
    with cleaning_up_on_termination(), _naming(path):
        try:
            draft.touch(exist_ok=False)
            if target.exists():
                os.close(os.open(target, os.O_WRONLY))  # a rename would ignore its protection
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A failed write names no file, or only the draft."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(_DRAFT)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
