"""Kernels as Numba's dispatchers, with a disk cache that is safe to share and quick to load."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from fastcs.kernels.jit.cache import DAMAGE, caching_in, locked, writable_folder
from fastcs.kernels.jit.internals.linking import BranchyCompiler
from fastcs.kernels.jit.workers import background

CACHE_FOLDER = writable_folder("internals")


class _NamedVariants(IndexDataCacheFile):
    """Numba numbers a kernel's variants as they come. Two processes can pick one number for
    different variants, and the wrong code would then run ever after."""

    def save(self, key: Any, code: Any) -> None:
        name = self._data_name(int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:8]))
        self._save_data(name, code)
        self._save_index(self._load_index() | {key: name})

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except DAMAGE:
            return {}


class _KernelCache(FunctionCache):
    """A file that cannot be read is compiled again, and one that cannot be written is left out."""

    is_unwritable = False  # for the self-test, which would else expect to find its kernel there

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _NamedVariants(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing all of Numba's compiler, which slows every start."""
        rtsys.initialize(context)
        with suppress(*DAMAGE):
            if (code := self._load_overload(signature, context)) is not None:
                return code
        if "self_test" not in self._py_func.__module__:  # an import starts no process
            background.start()
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        try:
            super().save_overload(signature, code)
        except OSError:
            _KernelCache.is_unwritable = True


def make_kernel(
    function: Callable[..., Any], *, branchy: bool, allocates: bool, **options: Any
) -> Any:
    if branchy:
        options["pipeline_class"] = BranchyCompiler
    compiled = numba.njit(function, **{"_nrt": allocates, "no_cfunc_wrapper": True} | options)
    if CACHE_FOLDER:
        with caching_in(CACHE_FOLDER):
            compiled._cache = _KernelCache(function)
        lock = CACHE_FOLDER / f"{function.__module__}.{function.__name__}.lock"
        compiled.compile = partial(_compile_once, compiled.compile, lock)
    return compiled


def _compile_once(load_or_compile: Callable[[Any], Any], lock: Path, signature: Any) -> Any:
    """If another process is compiling the kernel, wait for its result."""
    # Numba's lock comes first, or two threads could wait for each other.
    with global_compiler_lock, background.kept_alive(), locked(lock):
        return load_or_compile(signature)
