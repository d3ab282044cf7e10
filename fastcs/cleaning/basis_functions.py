"""Three ways to expand one-hot inputs, so that a ridge regression can follow three kinds of shape.

Each comes with the prior on its coefficients.
"""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints

MAX_LANDMARKS = 200
_STEPS = 500  # in all, unless there are more inputs: each has at least one
_STEPS_PER_INPUT = 12


class Prior(NamedTuple):
    penalty: float  # the first guess, which the data then correct for each group
    groups: Ints  # for each direction, from 0
    directions: Floats | None = None  # features × directions; by default each feature is one


class LinearBasis(NamedTuple):
    """The inputs as they are: for many weak signals that add up."""

    def expand(self, inputs: Floats) -> Floats:
        return inputs


class StepBasis(NamedTuple):
    """Whether an input is above a threshold: for a curve in each of a few columns."""

    inputs: Ints
    thresholds: Floats

    def expand(self, inputs: Floats) -> Floats:
        return (inputs[:, self.inputs] > self.thresholds).astype(np.float64)


class RadialBasis(NamedTuple):
    """How near a row is to some training rows: for smooth, curved boundaries."""

    landmarks: Floats
    sharpness: float

    def expand(self, inputs: Floats) -> Floats:
        distances = (inputs**2).sum(axis=1)[:, None] - 2 * inputs @ self.landmarks.T
        distances += (self.landmarks**2).sum(axis=1)
        return np.exp(-self.sharpness * distances.clip(min=0))


Basis = LinearBasis | StepBasis | RadialBasis


def choose_bases(sample: Floats, widths: list[int]) -> list[tuple[Basis, Prior]]:
    """From the inputs of some rows in random order. ``widths`` has each column's count of them."""
    linear = LinearBasis(), Prior(100.0, np.zeros(sample.shape[1], np.int32))
    return [linear, _step_basis(sample, widths), _radial_basis(sample)]


def _step_basis(sample: Floats, widths: list[int]) -> tuple[StepBasis, Prior]:
    n_curves = sum(len(np.unique(cells)) > 2 for cells in sample.T)
    room = 1 + (_STEPS - sample.shape[1]) // max(1, n_curves)
    levels = np.linspace(0, 1, 2 * np.clip(room, 1, _STEPS_PER_INPUT) + 1)[1::2]
    thresholds = []
    for cells in sample.T:
        values = np.unique(cells)
        # Midway between two values, where rounding cannot put a row on the other side.
        middles = (values[:-1] + values[1:]) / 2 if len(values) > 1 else values
        places = np.searchsorted(middles, np.quantile(cells, levels, method="lower"))
        thresholds.append(middles[np.unique(places.clip(max=len(middles) - 1))])
    inputs = np.repeat(np.arange(len(thresholds), dtype=np.int32), list(map(len, thresholds)))
    columns = np.repeat(np.arange(len(widths), dtype=np.int32), widths)
    return StepBasis(inputs, np.concatenate(thresholds)), Prior(400.0, columns[inputs])


def _radial_basis(sample: Floats) -> tuple[RadialBasis, Prior]:
    """Nyström's approximation of a Gaussian kernel as wide as the mean distance between rows."""
    mean_distance = max(2 * float(sample.var(axis=0).sum()), 1e-3)
    radial = RadialBasis(sample[:MAX_LANDMARKS].copy(), 1 / mean_distance)
    variances, axes = np.linalg.eigh(radial.expand(radial.landmarks))
    kept = variances > 1e-6
    directions = axes[:, kept] / np.sqrt(variances[kept])
    return radial, Prior(1.0, np.zeros(kept.sum(), np.int32), directions)
