"""The decorators that compile every kernel, and the disk cache that they share.

Numba checks a cached function against its own file alone, so a caller would keep an outdated
callee from another file. The cache folder is therefore named after a digest of all kernel sources.
"""

import gc
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from fastcs.kernels.jit.linking import BranchyCompiler, link_into_callers

Function = TypeVar("Function", bound=Callable[..., Any])


def _digest() -> str:
    # Bounds checking changes the machine code, but is no part of Numba's own cache key.
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _writable_cache_folder() -> str | None:
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fastcs")
    folder = Path(root, _digest())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # Left to itself, Numba would fall back on __pycache__, which can go stale.
        return None
    return str(folder)


CACHE_FOLDER = _writable_cache_folder()


class _NamedVariants(IndexDataCacheFile):
    """Numba numbers a kernel's variants as they come. Two processes can pick one number for
    different variants, and the wrong code would then run ever after."""

    def save(self, key: Any, code: Any) -> None:
        name = self._data_name(int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:8]))
        self._save_data(name, code)
        self._save_index(self._load_index() | {key: name})


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _NamedVariants(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing all of Numba's compiler, which slows every start."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, branchy: bool = False, **options: Any) -> Any:
    """Compile a function that Python calls: on first use, GIL-free, and cached on disk.

    It fills its caller's arrays and returns only numbers: Numba runs Python code to return an
    array or a NamedTuple, and crashes if that is where Ctrl-C is answered.

    In a ``branchy`` one, only the loops of ``hot`` subroutines are vectorised or unrolled. One that
    is always brief says ``nogil=False``: to win the GIL back from another thread takes longer.
    """
    if function is None:
        return partial(kernel, branchy=branchy, **options)
    if branchy:
        options["pipeline_class"] = BranchyCompiler
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    compiled = numba.njit(function, **options)
    if CACHE_FOLDER:
        setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
        try:
            compiled._cache = _KernelCache(function)
        finally:
            numba.config.CACHE_DIR = setting
    return compiled


@overload
def subroutine(function: Function, /) -> Function: ...
@overload
def subroutine(**options: Any) -> Callable[[Function], Function]: ...
def subroutine(
    function: Any = None, /, *, allocates: bool = False, hot: bool = False, **options: Any
) -> Any:
    """Compile a function that only kernels call; it is cached as a part of them.

    It takes positional arguments only. Unless it ``allocates`` (or returns an array), it counts
    no references, which would cost two atomic operations per array and call. The loops of a
    ``hot`` one are vectorised and unrolled even in a branchy kernel.
    """
    if function is None:
        return partial(subroutine, allocates=allocates, hot=hot, **options)
    link_into_callers(function, hot, _nrt=allocates, error_model="numpy", **options)
    return function


class _CompileNotice(event.Listener):
    """Tells a person at a terminal, once, why the first call is slow."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and _is_ours(compilation) and sys.stderr and sys.stderr.isatty():
            self.said = True
            kept = "this happens once" if CACHE_FOLDER else "set NUMBA_CACHE_DIR to keep them"
            print(f"fastcs: compiling kernels, up to a minute ({kept})", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


class _CollectorPause(event.Listener):
    """Compiling makes millions of objects, and searching them for cycles took an eighth of it."""

    paused_for: Any = None

    def on_start(self, compilation: event.Event) -> None:
        if _is_ours(compilation) and gc.isenabled():
            self.paused_for = compilation.data["dispatcher"]
            gc.disable()

    def on_end(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


def _is_ours(compilation: event.Event) -> bool:
    return (compilation.data["dispatcher"].py_func.__module__ or "").startswith("fastcs.kernels")


event.register("numba:compile", _CompileNotice())
event.register("numba:compile", _CollectorPause())
