"""The backend on Numba's public API: when it takes over, and that it answers the same."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from sklearn.base import clone

import fastcs
from fastcs.kernels.jit import compiler, public
from fastcs.kernels.jit.bits import leading_zeros
from tests.kernels.small_package import copy_of_jit, start
from tests.released import cases

ROOT = Path(__file__).parents[2]
PROGRAM = """
import numpy as np
from fastcs.kernels.caller import Pair, second
from fastcs.kernels.jit.compiler import backend
print(backend.__name__.split(".")[-1], second(Pair("", np.array([1.5, 2.5]))))
print(len(second.stats.cache_hits))
"""
# Each acts on fastcs alone, as if Numba had changed along with its own callers.
CHANGES = {
    "a module is gone": ("internals/linking.py", "numba.core.codegen", "numba.core.gone"),
    "a method is gone": ("internals/dispatch.py", "self._impl.locator", "self._impl.gone"),
    "a signature differs": ("internals/linking.py", "flags, {})", "flags, {}, 0, 0)"),
    "lowering fails": ("internals/bundles.py", "meminfo=None", "gone=None"),
    "an answer is wrong": (
        "internals/__init__.py",
        "import leading_",
        "import trailing_zeros as leading_",
    ),
    "loading fails": ("internals/dispatch.py", "self._load_overload(", "self._gone("),
}


def test_this_numba_still_has_the_internals():
    """Users lose only time if this fails, but they should not have to."""
    assert compiler.backend.__name__.endswith("internals")


def test_internals_are_used_in_one_folder_only():
    private = re.compile(r"llvmlite|numba\.(core|cpython|np|extending)|\b_nrt\b|no_c\w+_wrapper")
    sources = set(ROOT.glob("fastcs/**/*.py")) - set(ROOT.glob("fastcs/kernels/jit/**/*.py"))
    assert [path.name for path in sources if private.search(path.read_text("utf-8"))] == []


@pytest.mark.parametrize("change", CHANGES)
def test_changed_internals_lead_to_the_public_api(change, tmp_path):
    kernels, (name, old, new) = copy_of_jit(tmp_path), CHANGES[change]
    source = kernels / "jit" / name
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    assert start(kernels, PROGRAM) == ["public", "2.5", "0"]


def test_each_backend_has_a_cache_of_its_own(tmp_path):
    kernels = copy_of_jit(tmp_path)
    for hits in "01":
        assert start(kernels, PROGRAM) == ["internals", "2.5", hits]
        assert start(kernels, PROGRAM, FASTCS_NUMBA_INTERNALS="0") == ["public", "2.5", hits]
    folders = {path.parents[1].name for path in tmp_path.rglob("caller.second*.nbi")}
    assert sorted(name.split("-")[1] for name in folders) == ["internals", "public"]


def test_private_options_and_events_may_go_too(tmp_path):
    kernels = copy_of_jit(tmp_path)
    for name, old in ("public.py", "_nrt"), ("listeners.py", "numba.core"):
        source = kernels / "jit" / name
        source.write_text(source.read_text().replace(old, "gone"))
    assert start(kernels, PROGRAM, FASTCS_NUMBA_INTERNALS="0") == ["public", "2.5", "0"]


@pytest.mark.parametrize("count", [leading_zeros, public.leading_zeros])
def test_leading_zeros(count):
    counted = numba.njit(lambda number: count(number))
    numbers = [0, 1, 2, 3, 2**31, 2**62 - 1, 2**63 - 1, -1]
    assert [counted(n) for n in numbers] == [64, 63, 62, 62, 32, 2, 1, 0]


LEARNERS = {
    "tree": fastcs.CostTreeClassifier({"b": 3}, subsets=True),
    "forest": fastcs.CostForestClassifier(n_estimators=5, random_state=0),
    "boost": fastcs.CostBoostClassifier(n_estimators=5, random_state=0),
    "lm": fastcs.LMClassifier(hidden=2, max_iter=5, random_state=0),
}


def answers(kind):
    X, y = cases.table(300, 0)
    model = clone(LEARNERS[kind]).fit(X, y, np.arange(len(y)) % 3 + 0.5)
    return model.predict_proba(X), model.predict(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("kind", "tolerance"),
    [
        ("forest", 0),
        pytest.param("tree", 0, marks=pytest.mark.slow),
        # These two learners' sums may be reordered, and each backend vectorises in its own way.
        pytest.param("boost", 1e-6, marks=pytest.mark.slow),
        pytest.param("lm", 1e-9, marks=pytest.mark.slow),
    ],
)
def test_a_learner_answers_the_same_on_the_public_api(kind, tolerance):
    program = (
        "import pickle, sys; from tests.kernels.test_backends import answers, compiler\n"
        f"pickle.dump((compiler.backend.__name__, *answers({kind!r})), sys.stdout.buffer)"
    )
    environment = os.environ | {"FASTCS_NUMBA_INTERNALS": "0"}
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=environment)
    (backend, probabilities, decisions), wanted = pickle.loads(output), answers(kind)
    assert backend == public.__name__
    np.testing.assert_allclose(probabilities, wanted[0], rtol=0, atol=tolerance)
    np.testing.assert_array_equal(decisions, wanted[1])
