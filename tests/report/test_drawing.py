"""Workers draw the figures that the caller would, and their failures lose none."""

import os
import time
from contextlib import closing

import pytest

from fastcs.report import drawing
from fastcs.report.drawing import RENDERING, Drawing
from fastcs.report.view import View
from fastcs.study.workers import Workers
from tests.made_up_results import made_up


@pytest.fixture(scope="module")
def view():
    results = made_up(["a"], levels=(0, 0.1), costs=[5], repeats=2)
    return View.of(results.folds, results.description)


def with_a_worker(view):
    """The caller waits until the worker has taken a figure."""
    with closing(Drawing(view, 2, Workers(RENDERING))) as both:
        while not both._taken:
            time.sleep(0.05)
        return both.figures(), both._taken[0].result()


def test_a_worker_draws_the_same_bytes(view):
    figures, of_worker = with_a_worker(view)
    assert figures == Drawing(view, 1).figures()
    assert of_worker is figures[0]


@pytest.mark.parametrize("failure", [lambda turn: os._exit(1), lambda turn: 1 / 0])
def test_the_caller_draws_what_a_worker_fails_at(view, monkeypatch, failure):
    failure.__module__ = "__main__"  # so that it travels by value
    monkeypatch.setattr(drawing, "_draw", failure)
    figures, of_worker = with_a_worker(view)
    assert figures == Drawing(view, 1).figures()
    assert of_worker not in figures
