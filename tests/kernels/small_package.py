"""A copy of kernels/jit with a few small kernels, to be started in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from fastcs.kernels import jit

CALLEE = "from fastcs.kernels.jit.compiler import subroutine\n@subroutine\ndef inner(): return {}\n"
CALLER = """from numba import int64
from fastcs.kernels.callee import inner
from fastcs.kernels.jit.addresses import float_at, prefetch
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel
class Pair(Bundle):
    note: str
    cells: object
@kernel
def outer(): return inner()
@kernel
def doubled(number): return 2 * number
@kernel(branchy=True, allocates=False)
def second(pair):
    prefetch(pair.cells, inner())
    return float_at(int64(pair.cells.ctypes.data) + 8)
"""


def copy_of_jit(root):
    kernels = root / "fastcs/kernels"
    source = Path(jit.__file__).parent
    shutil.copytree(source, kernels / "jit", ignore=shutil.ignore_patterns("__pycache__"))
    (kernels / "__init__.py").touch()
    (kernels.parent / "__init__.py").touch()
    (kernels / "callee.py").write_text(CALLEE.format(1))
    (kernels / "caller.py").write_text(CALLER)
    return kernels


def start(kernels, program, *, cache="cache", stderr=None, **variables):
    """The words that ``program`` prints."""
    root = kernels.parent.parent
    return subprocess.check_output(
        [sys.executable, "-B", "-c", program],
        cwd=root,
        env=os.environ | {"NUMBA_CACHE_DIR": str(root / cache)} | variables,
        stderr=stderr,
        text=True,
    ).split()
