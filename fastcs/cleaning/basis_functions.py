"""Ways to expand one-hot inputs for a ridge regression, each with the prior on its coefficients."""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints

MAX_LANDMARKS = 200
_NEIGHBOURS = 5
_JITTER = 0.1  # in standard deviations of the inputs


class Prior(NamedTuple):
    penalty: float  # the first guess, which the data then correct
    directions: Floats | None = None  # features × directions; by default each feature is one


class LinearBasis(NamedTuple):
    """The inputs as they are: for many weak signals that add up."""

    def expand(self, inputs: Floats) -> Floats:
        return inputs


class StepBasis(NamedTuple):
    """Whether an input is above a threshold: only in files of version 1."""

    inputs: Ints
    thresholds: Floats

    def expand(self, inputs: Floats) -> Floats:
        return (inputs[:, self.inputs] > self.thresholds).astype(np.float64)


class RadialBasis(NamedTuple):
    """How near a row is to some landmarks: for smooth, curved boundaries."""

    landmarks: Floats
    sharpness: float

    def expand(self, inputs: Floats) -> Floats:
        distances = (inputs**2).sum(axis=1)[:, None] - 2 * inputs @ self.landmarks.T
        distances += (self.landmarks**2).sum(axis=1)
        return np.exp(-self.sharpness * distances.clip(min=0))


Basis = LinearBasis | StepBasis | RadialBasis


def made_up_landmarks(sample: Floats, random: np.random.Generator) -> Floats:
    """Points that lie among the rows and are none of them: each is the mean of a row's
    neighbourhood, moved a little at random, since that mean may be a row where rows repeat."""
    starts = sample[:MAX_LANDMARKS]
    distances = (sample**2).sum(axis=1) - 2 * starts @ sample.T
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS]
    return sample[nearest].mean(axis=1) + random.normal(0, _JITTER, starts.shape)


def choose_bases(sample: Floats, landmarks: Floats) -> list[tuple[Basis, Prior]]:
    """From the inputs of some rows in random order."""
    return [(LinearBasis(), Prior(100.0)), _radial_basis(sample, landmarks)]


def _radial_basis(sample: Floats, landmarks: Floats) -> tuple[RadialBasis, Prior]:
    """Nyström's approximation of a Gaussian kernel as wide as the mean distance between rows."""
    mean_distance = max(2 * float(sample.var(axis=0).sum()), 1e-3)
    radial = RadialBasis(landmarks, 1 / mean_distance)
    variances, axes = np.linalg.eigh(radial.expand(radial.landmarks))
    kept = variances > 1e-6
    directions = axes[:, kept] / np.sqrt(variances[kept])
    return radial, Prior(1.0, directions)
