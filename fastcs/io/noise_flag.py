"""Noise rates that a user gives for a file's labels, as ``none`` or ``label=rate``."""

from collections.abc import Sequence

import numpy as np

from fastcs.core.errors import InputError, listing
from fastcs.core.labels import Labels
from fastcs.core.noise import noise_matrix
from fastcs.io.matching import Vocabulary
from fastcs.kernels.common.arrays import Floats


def rates_by_label(assignments: Sequence[str], classes: Labels) -> Floats:
    """The matrix in which each named label loses the given share of its rows, and no other any."""
    vocabulary, rates = Vocabulary(classes.tolist()), {}
    if [text.strip().lower() for text in assignments] == ["none"]:
        assignments = []
    for assignment in assignments:
        label, _, number = assignment.strip().rpartition("=")  # the label may be <=50K
        try:
            rate = float(number.removesuffix("%") if label else "")
        except ValueError:
            raise InputError(
                f"--noise {assignment!r} must be LABEL=RATE, such as {f'{classes[0]}=0.1'!r}, or "
                "else none and no other --noise."
            ) from None
        rate /= 100 if number.endswith("%") else 1
        if not 0 <= rate < 1:
            raise InputError(f"--noise {assignment!r} needs a share from 0 to below 1, as in 0.1.")
        place = vocabulary.find(label.strip())
        if place is None:
            raise InputError(f"--noise names {label!r}, but the labels are {listing(classes, 30)}.")
        if vocabulary.values[place] in rates:
            raise InputError(f"--noise names {label!r} twice.")
        rates[vocabulary.values[place]] = rate
    matrix = noise_matrix(rates, classes)
    if (matrix.diagonal() * (1 - 1e-9) <= (matrix * (1 - np.eye(len(matrix)))).max(axis=0)).any():
        raise InputError(
            "--noise is too high: at these rates, a label is no commoner in its own class than in "
            "another."
        )
    return matrix
