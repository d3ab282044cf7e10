"""A store notices that a user's function has changed, and nothing but that."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import KFold

from fastcs import Dataset, Learner
from fastcs.core.errors import InputError
from fastcs.study.design.code_digest import code_digest
from tests.study.helpers import (
    ENVIRONMENT,
    FITS,
    Probe,
    Stump,
    assert_same_figures,
    blobs,
    small_study,
)

HEAD = "import functools, numpy as np, pandas as pd\n"
# Each defines f, which depends on what stands in place of @.
SOURCES = [
    "def f(x): return x + @",
    "def f(x): return [v * @ for v in x if v in {'a', 'b', 'c'}]",
    "def f(x, k=@): return k",
    "def f(x, *, k=(0, @)): return k",
    "K = @\ndef f(x): return K",
    "K = {'rate': [@]}\ndef f(x): return K['rate']",
    "K = np.arange(5000); K[2500] = @\ndef f(x): return np.append(K, x)",
    "K = pd.DataFrame({'a': ['x', 'y@']})\ndef f(x): return K",
    "def make(k):\n    return lambda x: k\nf = make(@)",
    "def g(x, k): return k\nf = functools.partial(g, k=@)",
    "def g(k, x): return k\nf = functools.partial(g, @)",
    "def h(x): return f(x - @)\ndef g(x): return h(x)\ndef f(x): return (lambda: g(x))()",
    "g = functools.lru_cache(lambda x: @)\ndef f(x): return g(x)",
    "g = np.vectorize(lambda x: @)\ndef f(x): return g(x)",
    "class F:\n    def __init__(s, k): s.k = k\n    def __call__(s, x): return s.k\nf = F(@)",
    "class F:\n    @staticmethod\n    def g(): return 0 + @\n    def m(s): return s.g()\nf = F().m",
    "from sklearn.svm import SVC\nM = SVC(C=@)\ndef f(x): return M.fit(*x)",
    "import types\nO = types.SimpleNamespace(k=@)\ndef f(x): return O.k",
    "import argparse\nO = argparse.Namespace(k=[@])\ndef f(x): return O.k",
    "import collections\nK = collections.deque([@])\ndef f(x): return K[0]",
    "def f(x): return f.k\nf.k = @",
    "K = {'calls': 0, 'rate': @}\ndef f(x):\n    K['calls'] += 1\n    return K['rate']",
    "class F:\n    def set(s, k): s.k = k\n    def __call__(s, x): return s.k\nf = F(); f.set(@)",
]


def defined(source, value=1):
    space = {}
    exec(HEAD + source.replace("@s", "AT").replace("@", str(value)).replace("AT", "@s"), space)
    return space["f"]


@pytest.mark.parametrize("source", SOURCES)
def test_the_digest_follows_all_that_a_function_reaches(source):
    assert code_digest(defined(source)) == code_digest(defined("\n# moved\n" + source))
    assert code_digest(defined(source)) != code_digest(defined(source, 2))


def test_the_digest_is_the_same_in_another_process():
    script = (
        "from tests.study.test_changed_code import *\n"
        "print([code_digest(defined(source)) for source in SOURCES])"
    )
    environment = ENVIRONMENT | {
        "PYTHONHASHSEED": str(1 + (os.environ.get("PYTHONHASHSEED") == "1"))
    }
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert found.strip() == str([code_digest(defined(source)) for source in SOURCES])


@pytest.mark.parametrize(
    "source",
    [
        "LOG = []\ndef f(x): LOG.append(x)",
        "N = {'calls': 0}\ndef f(x): N['calls'] += 1",
        "n = 0\ndef f(x):\n    global n\n    n += 1",
        "def make(n):\n  def f(x):\n    nonlocal n\n    n += 1\n  return f\nf = make(0)",
        "def f(x, cache={}): cache[x] = 1",
        "def g(x, log): log.append(x)\nf = functools.partial(g, log=[])",
        "L = {0: []}\ndef g(x): L[0].append(x)\ndef f(x): return len(L), g(x)",
        "class F:\n    def __init__(s): s.n = 0\n    def __call__(s, x): s.n += 1\nf = F()",
        "class F:\n    def m(s, x): s.n = x\nf = F().m",
        "class F:\n    def m(s): s.n = 1\n    def __call__(s, x): s.m()\nf = F()",
        "class F:\n    d = {}\n    def __call__(s, x): s.d['last'] = x\nf = F()",
        "def f(x): f.calls += 1\nf.calls = 0",
        "N = [0]\ndef f(x): N[0] += 1",
        "import collections\nN = collections.Counter()\ndef f(x): N['f'] += 1",
        "N = {}\ndef f(x): N['f' + str(x)] = 1",
        "import itertools\nC = itertools.count()\ndef f(x): return next(C)",
        "import logging\nL = logging.getLogger('x')\ndef f(x): L.debug(x)",
    ],
)
def test_what_a_function_writes_to_is_no_change(source):
    function = defined(source)
    before = code_digest(function)
    function(1)
    assert code_digest(function) == before


@pytest.mark.parametrize(
    "source",
    [
        "import my_steps\ndef f(x): return my_steps.step(x)",
        "def f(x):\n    from my_steps import step\n    return step(x)",
    ],
)
def test_helpers_in_the_users_other_modules_count(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for body in ("x", "x + 1", "x"):
        (tmp_path / "my_steps.py").write_text(f"def step(x): return {body}")
        digests.add(code_digest(defined(source)))
        del sys.modules["my_steps"]
    assert len(digests) == 2


def options_with(k):
    def action(X, y):
        return k

    own = defined("from tests.study.helpers import Stump\nclass f(Stump):\n  def m(s): return @", k)
    return {
        "noise 'n'": {"noise": {"n": lambda X, y, level, rng: np.roll(y, k)}},
        "noise 'm'": {"noise": {"m": [[1, 0], [k / 10, 1 - k / 10]]}},
        "noise 'trc'": {"noise": {"trc": "trc" if k == 1 else "prc"}},
        "cleaning 'c'": {"cleaning": {"c": lambda X, y, costs, rng: np.arange(len(y)) > k}},
        "metric 'm'": {"metrics": {"m": lambda y, p, proba: k}},
        "learner 'p'.*code of action": {"learners": {"p": Probe(action)}},
        "learner 'o'.*code of its class": {"learners": {"o": own()}},
        "learner 's'.*costs": {"learners": {"s": Learner(Stump({"bad": k}), costs="own")}},
        "rule of decision": {
            "learners": {"s": Learner(Stump(), decide=["auto", "cheapest"][k - 1])}
        },
        "test_noise": {"test_noise": k == 1},
        "folds from cv": {"cv": KFold(3, shuffle=True, random_state=k)},
        "learners see": {"datasets": {"d": Dataset(X, np.roll(Y, k), true_labels=Y)}},
    }


X, Y = blobs()


@pytest.mark.parametrize("change", options_with(1))
def test_a_store_resumes_what_is_the_same_and_refuses_what_has_changed(change, tmp_path):
    first = small_study(repeats=1, **options_with(1)[change]).run(out=tmp_path)
    assert first.folds["error"].isna().all()
    FITS.clear()
    assert_same_figures(small_study(repeats=1, **options_with(1)[change]).run(out=tmp_path), first)
    assert not FITS
    with pytest.raises(InputError, match=f"another version of .*{change}"):
        small_study(repeats=1, **options_with(2)[change]).run(out=tmp_path)
