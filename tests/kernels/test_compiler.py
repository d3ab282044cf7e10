"""The disk cache, tried on a copy of the compiler that has a few small kernels."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs.kernels.common import prediction, sorting
from fastcs.kernels.forest import growth
from fastcs.kernels.jit import compiler
from fastcs.kernels.tree import descent, finishing

CALLEE = "from fastcs.kernels.jit.compiler import subroutine\n@subroutine\ndef inner(): return {}\n"
CALLER = """from fastcs.kernels.jit.compiler import kernel
from fastcs.kernels.callee import inner
@kernel
def outer(): return inner()
@kernel
def doubled(number): return 2 * number
"""
PROGRAM = "from fastcs.kernels.caller import outer; print(outer(), len(outer.stats.cache_hits))"
KERNELS = (
    sorting.sort_column,
    descent.descend,
    finishing._fill,
    prediction._decide,
    prediction.add_shares,
    growth.grow,
)


@pytest.fixture
def kernels(tmp_path):
    folder = tmp_path / "fastcs/kernels"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    for name in ("__init__.py", "compiler.py", "linking.py"):
        shutil.copy(Path(compiler.__file__).with_name(name), folder)
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def start(kernels, cache, program=PROGRAM, **streams):
    return subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=kernels.parent.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        **streams,
    ).stdout.split()


def test_a_second_process_uses_the_cache_until_a_callee_in_another_file_changes(kernels, tmp_path):
    assert start(kernels, tmp_path / "cache") == ["1", "0"]
    assert start(kernels, tmp_path / "cache") == ["1", "1"]
    (kernels / "callee.py").write_text(CALLEE.format(2))
    assert start(kernels, tmp_path / "cache") == ["2", "0"]


def test_processes_that_cache_two_variants_at_once_do_not_mix_them_up(kernels, tmp_path):
    def doubled(number):
        program = f"from fastcs.kernels.caller import doubled; print(doubled({number}))"
        return start(kernels, tmp_path / "cache", program)

    assert doubled(2) == ["4"]
    (index,) = tmp_path.rglob("*.nbi")
    late = index.read_bytes()
    index.unlink()  # as if the first process had not written it yet
    assert doubled(0.25) == ["0.5"]
    index.write_bytes(late)
    assert doubled(2) == ["4"]


def test_with_no_place_for_a_cache_nothing_is_written(kernels, tmp_path):
    (tmp_path / "file").touch()  # no folder can be made below a file, not even by root
    before = set(tmp_path.rglob("*"))
    assert start(kernels, tmp_path / "file/cache") == ["1", "0"]
    assert set(tmp_path.rglob("*")) == before


def test_a_terminal_is_told_of_compiling_and_only_then(kernels, tmp_path):
    screen, terminal = pytest.importorskip("pty").openpty()
    for _ in range(2):
        start(kernels, tmp_path / "cache", stderr=terminal)
    assert os.read(screen, 10_000).count(b"compiling kernels") == 1


def test_every_form_of_input_shares_one_compilation():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    frozen = rows.copy()
    frozen.flags.writeable = False
    forms = rows, frozen, np.asfortranarray(rows), rows[:, :1], rows.astype(int), pd.DataFrame(rows)
    counts = []
    for X in forms:
        for weights in (None, np.arange(60)):
            for model in (
                fastcs.CostTreeClassifier(min_cases=2),
                fastcs.CostTreeClassifier({True: 2}, min_cases=2.5, confidence=1),
                fastcs.CostForestClassifier(n_estimators=2),
            ):
                model.fit(X, rows[:, 0] > 0, weights).predict(X)
                model.predict_proba(X)
                counts.append([len(compiled.signatures) for compiled in KERNELS])
    assert counts[2] == counts[-1]  # after one fit of each model
    assert gc.isenabled()
