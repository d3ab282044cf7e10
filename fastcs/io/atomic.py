"""Writing a file so that it holds either its old contents or all of the new."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fastcs.core.signals import cleaning_up_on_termination
from fastcs.io.inputs import check_not_input

_DRAFT = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a stream whose bytes replace ``path`` if the block raises no error."""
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
    """Create an empty file beside ``path``, which replaces it if the block raises no error."""
    check_not_input(path)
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
    """Put ``path`` into an OSError that names no file, or only the draft."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(_DRAFT)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
