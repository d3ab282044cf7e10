"""Compiling in several processes: ahead of time, and beside a first use."""

import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import cpu_count
from typer.testing import CliRunner

from fastcs import warm_up
from fastcs.cli.main import app
from fastcs.kernels.jit.workers import start_worker
from tests.kernels.small_package import copy_of_jit, start

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs file locks and signals")

WATCHER = """
from fastcs.kernels.caller import outer
from fastcs.kernels.jit.workers import background
with background.kept_alive():
    outer()
    workers = list(background._workers)
    print(bool(workers) and workers[0].poll() is None)
print(all(worker.wait(60) < 0 for worker in workers))
"""


def test_the_jobs_call_every_kernel():
    with warnings.catch_warnings(action="ignore"):
        for job in warm_up.JOBS:
            job()
    uncompiled = [
        f"{name}.{own}"
        for name, module in sys.modules.items()
        if name.startswith("fastcs.kernels") and ".jit" not in name
        for own, member in vars(module).items()
        if "nogil" in getattr(member, "targetoptions", ()) and not member.signatures
    ]
    assert uncompiled == []


def test_the_command_names_the_cache():
    done = CliRunner().invoke(app, ["warm-up", "--jobs", "2"])
    assert done.exit_code == 0
    assert os.listdir(done.output.split("All are in ")[1].strip())  # noqa: PTH208


@posix
def test_of_two_processes_that_need_a_kernel_one_compiles_it(tmp_path):
    kernels = copy_of_jit(tmp_path)
    start(kernels, "import fastcs.kernels.caller")
    program = "from fastcs.kernels.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    with ThreadPoolExecutor() as pool:
        answers = sorted(pool.map(start, [kernels] * 2, [program] * 2))
    assert answers == [["1", "0"], ["1", "1"]]


@posix
@pytest.mark.skipif(cpu_count() < 2, reason="needs a spare core")
def test_workers_run_only_while_a_process_compiles(tmp_path):
    kernels = copy_of_jit(tmp_path)
    (kernels.parent / "warm_up.py").write_text("import time; time.sleep(120)")
    assert start(kernels, WATCHER, cache="off") == ["False", "True"]
    assert start(kernels, WATCHER, FASTCS_BACKGROUND_COMPILE="1") == ["True", "True"]
    assert start(kernels, WATCHER, FASTCS_BACKGROUND_COMPILE="1") == ["False", "True"]


def test_a_compiler_ends_when_its_parent_is_gone(tmp_path, monkeypatch):
    """However the parent ends, the system closes this pipe. Finishing the jobs would give 0."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with start_worker(0, 1, quiet=False) as compiler:
        compiler.stdin.close()
        assert compiler.wait() == 1
