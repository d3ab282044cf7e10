"""A Ctrl-C that Python would drop still ends the work."""

import signal
import time

import pytest

from fastcs.core.signals import repeating_dropped_interrupts


class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt


def test_a_ctrl_c_within_a_finaliser_comes_again():
    def work():
        Interrupted()
        for _ in range(500):
            time.sleep(0.01)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), repeating_dropped_interrupts():
            work()
    finally:
        signal.signal(signal.SIGINT, before)
