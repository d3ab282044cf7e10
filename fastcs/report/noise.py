"""Flip rates with their ranges, as ``compare``, ``audit`` and ``show`` print them."""

import textwrap

import numpy as np

from fastcs.cleaning.doubt import doubt_message
from fastcs.cleaning.noise_estimate import NoiseEstimate
from fastcs.core.labels import Labels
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
        columns["90% range" if noise.n_checked else "90% range of random flips"] = [
            f"{low[k]:.1%} to {high[k]:.1%}" for k in shown
        ]
    if len(classes) > 2 and not is_given:
        mistaken_for = classes[(noise.rates - 2 * np.eye(len(classes))).argmax(axis=1)]
        columns["mostly as"] = [shorten(mistaken_for[k], 30) if wrong[k] else "" for k in shown]
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    if n_others := len(classes) - len(shown):
        rows.append([f"  and {n_others:,} more, with no more noise", *[""] * (len(columns) - 1)])
    return rows, "" if is_given else _meaning(noise)


def _meaning(noise: NoiseEstimate) -> str:
    least = f"{np.floor(1000 * noise.least_share) / 1000:.1%}"
    if noise.n_checked:
        meaning = (
            f"With {noise.n_checked:,} checked rows, the ranges hold also where mistakes follow "
            f"the features. At least {least} of the labels are wrong."
        )
    else:
        found = (
            f"At least {least} of the labels seem to be wrong, though overlap can pass for that."
        )
        if noise.includes_no_noise:
            found = "The range includes no noise, so the least share of wrong labels is 0%."
        meaning = (
            f"{found} Mistakes that follow the features look like signal, so there may be more "
            "than the range shows: only checks can bound them."
        )
    if noise.doubt:
        return f"{meaning} {doubt_message(noise)}"
    if n_rows := noise.rows_to_check:
        amount = f"about {n_rows:,} more rows" if n_rows < noise.n_open else "all the other rows"
        effect = "halve the range" if n_rows < noise.n_open else "settle it"
        meaning += f" Checking {amount} would {effect}: fastcs audit --plan picks them."
    return meaning
