"""Flip rates with their ranges, as ``compare``, ``audit`` and ``show`` print them."""

import textwrap

import numpy as np

from fastcs.cleaning.noise_estimate import NoiseEstimate
from fastcs.core.labels import Labels
from fastcs.core.wording import option
from fastcs.report.tables.plain import aligned
from fastcs.report.text import shorten

WIDTH = 88
_MOST_CLASSES = 8


def noise_lines(noise: NoiseEstimate, classes: Labels) -> list[str]:
    rows, meaning = noise_account(noise, classes)
    return [*aligned(rows), *[""] * bool(rows and meaning), *textwrap.wrap(meaning, WIDTH)]


def noise_account(noise: NoiseEstimate, classes: Labels) -> tuple[list[list[str]], str]:
    """A row for each class, or for the noisiest of many, and what the ranges mean."""
    is_given = np.array_equal(noise.low, noise.high)
    if is_given and noise.includes_no_noise:
        return [], "The labels are taken to be right."
    wrong, low, high = (1 - matrix.diagonal() for matrix in (noise.rates, noise.high, noise.low))
    shown = np.sort(np.argsort(-wrong, kind="stable")[:_MOST_CLASSES])
    title = "Given label noise" if is_given else "Estimated label noise"
    columns = {
        title: [f"  true {shorten(classes[k], 30)}" for k in shown],
        "mislabelled": [f"{wrong[k]:.1%}" for k in shown],
    }
    if not is_given:
        columns["90% range"] = [f"{low[k]:.1%} to {high[k]:.1%}" for k in shown]
    if len(classes) > 2 and not is_given:
        mistaken_for = classes[(noise.rates - 2 * np.eye(len(classes))).argmax(axis=1)]
        columns["mostly as"] = [shorten(mistaken_for[k], 30) if wrong[k] else "" for k in shown]
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    if n_others := len(classes) - len(shown):
        rows.append([f"  and {n_others:,} more, with no more noise", *[""] * (len(columns) - 1)])
    return rows, "" if is_given else _meaning(noise)


def _meaning(noise: NoiseEstimate) -> str:
    meaning = "Some labels are likely wrong, though classes that overlap can pass for noise."
    if noise.includes_no_noise:
        meaning = "The range includes no noise at all: every label may be right."
    if n_rows := noise.rows_to_check:
        meaning += (
            f" Checking about {n_rows:,} more rows, picked at random, would halve the range. Give "
            f"their true labels with {option('checked')}."
        )
    return meaning
