"""Ctrl-C may come at any moment of a fit, and must not crash the interpreter."""

import signal
import subprocess
import sys

import pytest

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
