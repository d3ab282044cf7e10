"""A file's bytes, unpacked as they are read if its last suffix says that it is compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_FILE_BYTES, check_limit
from fastcs.io.inputs import protect


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:  # the member outlives it
        names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path.name} must hold one file, not [{listing(names)}]. Unpack it.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
    ".zip": _open_zip,
}
# zipfile raises RuntimeError for a password, and for a method that it lacks.
_FAILURES = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in OPENERS


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    protect(path)
    try:
        with OPENERS[path.suffix.lower()](path) if is_compressed(path) else path.open("rb") as file:
            yield file
    except _FAILURES as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from None


def format_suffix(path: Path) -> str:
    """Return the suffix of the unpacked file: ``.csv`` for ``loans.csv.gz``."""
    if path.suffix.lower() == ".zip":
        with open_bytes(path) as member:
            return Path(member.name).suffix.lower()
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


def check_size(path: Path) -> None:
    """Refuse a file that is too large to hold. A compressed one is unpacked to measure it."""
    if not is_compressed(path):
        size = path.stat().st_size
        check_limit(f"bytes in {path.name}", size, MAX_FILE_BYTES, "Use a sample of its rows.")
        return
    with open_bytes(path) as stream:
        size = 0
        while part := stream.read(1 << 20):
            if (size := size + len(part)) > MAX_FILE_BYTES:
                raise InputError(
                    f"{path.name} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes. "
                    "Use a sample of its rows."
                )


def whole_bytes(path: Path) -> BytesIO:
    """Read a whole file into memory, for readers that need to seek."""
    check_size(path)
    with open_bytes(path) as stream:
        return BytesIO(stream.read())
