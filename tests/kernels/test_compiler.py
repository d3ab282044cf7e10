"""The disk cache, tried on a copy of the compiler that has a few small kernels."""

import gc
import os
import sys

import numpy as np
import pandas as pd
import pytest

import fastcs
from tests.kernels.small_package import CALLEE, copy_of_jit, start

PROGRAM = "from fastcs.kernels.caller import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def kernels(tmp_path):
    return copy_of_jit(tmp_path)


def count_compilations():
    modules = [module for name, module in sys.modules.items() if name.startswith("fastcs.kernels")]
    return sum(len(getattr(v, "signatures", ())) for m in modules for v in vars(m).values())


def test_a_second_process_uses_the_cache_until_a_callee_in_another_file_changes(kernels):
    assert start(kernels, PROGRAM) == ["1", "0"]
    assert start(kernels, PROGRAM) == ["1", "1"]
    (kernels / "callee.py").write_text(CALLEE.format(2))
    assert start(kernels, PROGRAM) == ["2", "0"]


def test_processes_that_cache_two_variants_at_once_do_not_mix_them_up(kernels, tmp_path):
    def doubled(number):
        program = f"from fastcs.kernels.caller import doubled; print(doubled({number}))"
        return start(kernels, program)

    assert doubled(2) == ["4"]
    (index,) = tmp_path.rglob("*doubled*.nbi")
    late = index.read_bytes()
    index.unlink()  # as if the first process had not written it yet
    assert doubled(0.25) == ["0.5"]
    index.write_bytes(late)
    assert doubled(2) == ["4"]


@pytest.mark.parametrize("internals", "10")
def test_with_no_place_for_a_cache_nothing_is_written(kernels, tmp_path, internals):
    (tmp_path / "file").touch()  # no folder can be made below a file, not even by root
    before = set(tmp_path.rglob("*"))
    assert start(kernels, PROGRAM, cache="file/cache", FASTCS_NUMBA_INTERNALS=internals) == [
        "1",
        "0",
    ]
    assert set(tmp_path.rglob("*")) == before


def test_a_terminal_is_told_of_compiling_and_only_then(kernels):
    screen, terminal = pytest.importorskip("pty").openpty()
    for _ in range(2):
        start(kernels, PROGRAM, stderr=terminal)
    assert os.read(screen, 10_000).count(b"compiling kernels") == 1


def test_every_form_of_input_shares_one_compilation():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    rows[:, 2] = rows[:, 2].round()  # few values, which one more kernel lists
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
                counts.append(count_compilations())
    assert 0 < counts[2] == counts[-1]  # after one fit of each model
    assert gc.isenabled()


@pytest.mark.parametrize("internals", "10")
def test_a_cut_off_cache_file_is_compiled_and_written_again(kernels, tmp_path, internals):
    start(kernels, PROGRAM, FASTCS_NUMBA_INTERNALS=internals)
    for suffix, share in [("nbi", 0), ("nbc", 0.5), ("nb?", 0.9)]:
        for file in tmp_path.rglob(f"*.{suffix}"):
            os.truncate(file, int(share * file.stat().st_size))
        assert start(kernels, PROGRAM, FASTCS_NUMBA_INTERNALS=internals) == ["1", "0"]
    assert start(kernels, PROGRAM, FASTCS_NUMBA_INTERNALS=internals) == ["1", "1"]


@pytest.mark.parametrize(("internals", "backend"), [("1", "internals"), ("0", "public")])
def test_a_full_disk_costs_only_the_cache(kernels, internals, backend):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    which = "from fastcs.kernels.jit.compiler import backend; print(backend.__name__)"
    words = start(kernels, f"{full}; {PROGRAM}; {which}", FASTCS_NUMBA_INTERNALS=internals)
    assert words == ["1", "0", f"fastcs.kernels.jit.{backend}"]


SHARED = """import math
from fastcs.kernels.jit.compiler import kernel, subroutine
@subroutine
def long_sum(ignored, cells):
    total = 0.0
{loops}
    return total
@kernel(branchy=True, allocates=False)
def first(ignored, cells): return long_sum(ignored, cells) + long_sum(ignored, cells[1:])
@kernel(allocates=False)
def later(ignored, cells): return long_sum(ignored, cells) + long_sum(ignored, cells[1:])
"""


def test_a_later_kernel_does_not_call_a_branchy_ones_copy_of_a_subroutine(kernels):
    """That copy has lost the arguments that it ignores."""
    loop = "    for cell in cells: total += math.floor(math.exp(math.sin(total)) / 9) + cell\n"
    (kernels / "shared.py").write_text(SHARED.format(loops=loop * 20))
    program = "import numpy as np; from fastcs.kernels.shared import first, later\n"
    program += "for own in first, later: print(own(np.zeros(9), np.arange(4.0)))"
    assert start(kernels, program) == ["240.0", "240.0"]
