"""Ctrl-C may come at any moment of a fit, and must not crash the interpreter."""

import _thread
import signal
import subprocess
import sys
import threading

import pytest

import fastcs
from fastcs.kernels.common.interrupts import call_kernel, stoppable

PROGRAM = """
import signal
import numpy as np
import fastcs

random = np.random.default_rng(0)
X = random.normal(size=(3000, 4))
y = X[:, 0] > random.normal(size=len(X))
models = fastcs.CostTreeClassifier(), fastcs.CostForestClassifier(n_estimators=2, random_state=0)
before = [model.fit(X, y).predict_proba(X) for model in models]
models[0].predict(X)

signal.signal(signal.SIGALRM, signal.default_int_handler)
for model in models * 150:
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(0.0001, 0.005), 0.05)
        while True:
            model.fit(X, y).predict(X)
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
print(all((model.fit(X, y).predict_proba(X) == own).all() for model, own in zip(models, before)))
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_interrupted_fits_raise_keyboard_interrupt_and_leave_no_trace():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "True"), done.stderr


def test_the_main_thread_does_not_wait_for_a_long_kernel():
    released = threading.Event()

    def long_kernel():
        _thread.interrupt_main()
        released.wait(30)
        released.set()

    with pytest.raises(KeyboardInterrupt):
        call_kernel(True, long_kernel)
    assert not released.is_set()
    released.set()
    assert call_kernel(True, divmod, 7, 2) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        call_kernel(True, divmod, 7, 0)


@pytest.mark.parametrize(
    "learner",
    ["CostTreeClassifier", "CostForestClassifier", "LMClassifier", "NoiseAwareClassifier"],
)
def test_a_thread_gives_up_a_fit_that_nobody_waits_for(learner):
    model, X = getattr(fastcs, learner)(), [[i] for i in range(40)]
    with stoppable(lambda: model.fit(X, [0] * 20 + [1] * 20)) as work:
        assert work() is model
    with pytest.raises(KeyboardInterrupt):
        work()
