"""Ctrl-C may come at any moment of a fit, and must not crash the interpreter."""

import _thread
import signal
import subprocess
import sys
import threading
import time

import pytest
from sklearn.dummy import DummyClassifier

import fastcs
from fastcs.kernels.common.interrupts import call_kernel, stop_if_abandoned, stoppable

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


class Endless(DummyClassifier):
    """In a worker thread, it sends Ctrl-C once, and works until it is told to give up."""

    first, gave_up = threading.Lock(), threading.Event()

    def fit(self, X, y):
        if threading.current_thread() is not threading.main_thread():
            if self.first.acquire(blocking=False):
                time.sleep(0.1)
                _thread.interrupt_main()
            try:
                for _ in range(2000):
                    stop_if_abandoned()
                    time.sleep(0.01)
            except KeyboardInterrupt:
                self.gave_up.set()
                raise
        return super().fit(X, y)


@pytest.mark.parametrize("caller", ["noise_aware", "study"])
def test_the_fits_of_folds_end_after_ctrl_c(caller):
    Endless.first, Endless.gave_up = threading.Lock(), threading.Event()
    X, y = [[i] for i in range(40)], [0, 1] * 20
    run = {
        "noise_aware": lambda: fastcs.NoiseAwareClassifier(Endless(), n_jobs=2).fit(X, y),
        "study": lambda: fastcs.Study({"d": (X, y)}, {"e": Endless()}).run(1, progress=False),
    }
    with pytest.raises(KeyboardInterrupt):
        run[caller]()
    assert Endless.gave_up.wait(10)
