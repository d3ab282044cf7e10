"""Where compiled kernels are kept.

Numba checks a cached function against its own file alone, so a caller would keep an outdated
callee from another file. The folder is therefore named after a digest of all kernel sources.
"""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import llvmlite
import numba
import platformdirs
from filelock import FileLock

DAMAGE = (EOFError, pickle.UnpicklingError, OSError)  # from a file that is cut off, or a full disk
_LONGEST_WAIT = 120  # seconds for a lock, whose holder may have been suspended


def writable_folder(backend: str) -> Path | None:
    """Each backend has its own, since their machine code cannot be mixed."""
    # Bounds checking changes the machine code, but is no part of Numba's own cache key.
    settings = numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(repr(settings).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fastcs")
    folder = Path(root, f"{digest.hexdigest()[:16]}-{backend}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # Left to itself, Numba would fall back on __pycache__, which can go stale.
        return None
    return folder


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """For the functions that are decorated meanwhile, and not for those of other packages."""
    setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = setting


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One process at a time, where files can be locked. Without the lock, work is only repeated."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # as when the wait is over
            stack.enter_context(FileLock(path, _LONGEST_WAIT))
        yield
