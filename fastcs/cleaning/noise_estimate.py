"""Flip rates with their bounds, and what those say in plain words."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.stored.fields import Fields, Record, require

TAIL = 0.05  # of the posterior, beyond each bound
_NARROW = 0.02  # a range that is not worth checking rows for


class NoiseEstimate(NamedTuple):
    """``rates``, ``low`` and ``high`` are true × observed class."""

    rates: Floats
    low: Floats
    high: Floats
    shares: Floats  # of the true classes

    @property
    def includes_no_noise(self) -> bool:
        """Whether the bounds allow that every label is right."""
        return bool((self.high.diagonal() == 1).all())

    @property
    def rows_to_check(self) -> int:
        """About how many more rows, picked at random, would halve the widest class's range."""
        widths = (self.high - self.low).diagonal() * (self.shares > 0)
        widest = widths.argmax()
        if widths[widest] < _NARROW:
            return 0
        rate = (self.high + self.low)[widest, widest] / 2
        # The range is as wide as a binomial's over so many rows. Half of it takes four times that.
        as_if_checked = rate * (1 - rate) * (2 * ndtri(TAIL) / widths[widest]) ** 2
        return int(float(f"{max(3 * as_if_checked / self.shares[widest], 10):.1g}"))

    def bounds(self, classes: Labels) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([classes, classes], names=["true", "observed"])
        return pd.DataFrame({"low": self.low.ravel(), "high": self.high.ravel()}, index)

    def among(self, n_classes: int, places: Ints) -> "NoiseEstimate":
        """With its classes at ``places``, and others that have no rows."""
        whole = known_rates(np.eye(n_classes), np.zeros(n_classes))
        for matrix, part in zip(whole[:3], self[:3], strict=True):
            matrix[np.ix_(places, places)] = part
        whole.shares[places] = self.shares
        return whole

    def to_record(self) -> Record:
        """All but the rates, which are a field of the model itself."""
        return Record(low=self.low, high=self.high, shares=self.shares)


def known_rates(rates: Floats, shares: Floats) -> NoiseEstimate:
    return NoiseEstimate(rates, rates.copy(), rates.copy(), shares)


def read_noise_estimate(fields: Fields, rates: Floats) -> NoiseEstimate:
    low, high = (fields.floats(name, rates.shape, 0, 1) for name in ("low", "high"))
    require((low <= high).all(), "the bounds of a noise rate are out of order")
    return NoiseEstimate(rates, low, high, fields.floats("shares", (len(rates),), 0, 1))
