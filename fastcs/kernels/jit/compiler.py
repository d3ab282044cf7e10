"""The decorators that compile every kernel, and the choice of the backend that does it.

``internals`` serves on the versions of Numba that pass the tests, and ``public`` on others.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar, overload

import numba

_TESTED_VERSIONS = (0, 61), (0, 68)

Function = TypeVar("Function", bound=Callable[..., Any])


def _tested_internals() -> Any:
    internals = import_module("fastcs.kernels.jit.internals")
    # The folder's name covers Numba's version, so a pass is remembered until that changes.
    passed = internals.CACHE_FOLDER and internals.CACHE_FOLDER / "self-test-passed"
    if not (passed and passed.exists()):
        import_module("fastcs.kernels.jit.internals.self_test").run()
        if passed:
            with suppress(OSError):
                passed.touch()
    return internals


def _choose_backend() -> Any:
    is_tested = numba.version_info.short in _TESTED_VERSIONS
    if os.environ.get("FASTCS_NUMBA_INTERNALS", "1" if is_tested else "0") != "0":
        try:
            return _tested_internals()
        except Exception:  # a changed internal can fail in any way
            logging.getLogger(__name__).info("Using Numba's public API only.", exc_info=True)
    return import_module("fastcs.kernels.jit.public")


def _notice() -> str:
    wait = "up to a minute" if backend.__name__.endswith("internals") else "a few minutes"
    kept = "this happens once" if backend.CACHE_FOLDER else "set NUMBA_CACHE_DIR to keep them"
    return f"fastcs: compiling kernels, {wait} ({kept})"


# Kernels compile without the listeners, should Numba's events change.
with suppress(Exception):
    import_module("fastcs.kernels.jit.listeners").pause_collector_while_compiling()
backend: Any = _choose_backend()
with suppress(Exception):  # only now, since the self-test is too brief to announce
    import_module("fastcs.kernels.jit.listeners").announce_compiling(_notice())


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, branchy: bool = False, allocates: bool = True, **options: Any
) -> Any:
    """Compile a function that Python calls: on first use, GIL-free, and cached on disk.

    It fills its caller's arrays and returns only numbers: Numba runs Python code to return an
    array or a NamedTuple, and crashes if that is where Ctrl-C is answered.

    In a ``branchy`` one, only the loops of ``hot`` subroutines are vectorised or unrolled. One that
    is always brief says ``nogil=False``: to win the GIL back from another thread takes longer. One
    that makes no array may say ``allocates=False``, and then counts no references.
    """
    if function is None:
        return partial(kernel, branchy=branchy, allocates=allocates, **options)
    options = {"nogil": True, "error_model": "numpy"} | options
    return backend.make_kernel(function, branchy=branchy, allocates=allocates, **options)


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
    backend.make_subroutine(function, allocates=allocates, hot=hot, error_model="numpy", **options)
    return function
