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
_MOST_FLIPPED = 0.45  # of a class at an end, so that the classes cannot swap places


class Doubt(NamedTuple):
    """What hangs on where the rates lie within their bounds."""

    share: float  # of the decisions, which differ between the two ends
    stake: float  # the cost per row of deciding by one end where the other holds
    n_checks: int  # of rows picked at random, which would about settle it


class NoiseEstimate(NamedTuple):
    """``rates``, ``low`` and ``high`` are true × observed class."""

    rates: Floats
    low: Floats
    high: Floats
    shares: Floats  # of the true classes
    n_checked: int = 0
    n_open: int = 0  # the rows that nobody has checked; an older model file does not say
    doubt: Doubt | None = None  # only where much hangs on the bounds

    @property
    def includes_no_noise(self) -> bool:
        """Whether the bounds allow that every label is right."""
        return bool((self.high.diagonal() == 1).all())

    @property
    def least_share(self) -> float:
        """Of all labels, that are wrong."""
        return float(self.shares @ (1 - self.high.diagonal()))

    @property
    def rows_to_check(self) -> int:
        """About how many more rows, picked at random, would halve the widest class's range."""
        widths = (self.high - self.low).diagonal() * (self.shares > 0)
        return 0 if widths.max() < _NARROW else self.checks_to_narrow(int(widths.argmax()), 2)

    def checks_to_narrow(self, code: int, times: float) -> int:
        """For one class's range to become so many times as narrow. Never more than there are."""
        low, high = self.low[code, code], self.high[code, code]
        rate = (low + high) / 2
        # The range is as wide as a binomial's over so many rows. Labels alone say nothing of
        # mistakes that follow the features, so the first checks have to bear the whole new range.
        as_if_checked = rate * (1 - rate) * (2 * ndtri(TAIL) / max(high - low, 1e-3)) ** 2
        needed = (times**2 - bool(self.n_checked)) * as_if_checked / max(self.shares[code], 1e-6)
        return min(int(float(f"{max(needed, 10):.1g}")), self.n_open)

    def ends(self) -> list[Floats]:
        """The matrices with the least and with the most noise that the bounds allow."""
        targets = self.high * (1 - np.eye(len(self.high))) + 1e-12
        targets /= targets.sum(axis=1, keepdims=True)
        rates = (1 - bound.diagonal() for bound in (self.high, self.low))
        flipped = (rate.clip(1e-6, _MOST_FLIPPED) for rate in rates)
        return [rate[:, None] * targets + np.diag(1 - rate) for rate in flipped]

    def bounds(self, classes: Labels) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([classes, classes], names=["true", "observed"])
        return pd.DataFrame({"low": self.low.ravel(), "high": self.high.ravel()}, index)

    def among(self, n_classes: int, places: Ints) -> "NoiseEstimate":
        """With its classes at ``places``, and others that have no rows."""
        whole = known_rates(np.eye(n_classes), np.zeros(n_classes))
        for matrix, part in zip(whole[:3], self[:3], strict=True):
            matrix[np.ix_(places, places)] = part
        whole.shares[places] = self.shares
        return self._replace(rates=whole.rates, low=whole.low, high=whole.high, shares=whole.shares)

    def to_record(self) -> Record:
        """All but the rates, which are a field of the model itself."""
        counts = {"n_checked": self.n_checked, "n_open": self.n_open}
        return Record(low=self.low, high=self.high, shares=self.shares, **counts)


def known_rates(rates: Floats, shares: Floats) -> NoiseEstimate:
    return NoiseEstimate(rates, rates.copy(), rates.copy(), shares)


def read_noise_estimate(fields: Fields, rates: Floats) -> NoiseEstimate:
    low, high = (fields.floats(name, rates.shape, 0, 1) for name in ("low", "high"))
    require((low <= high).all(), "the bounds of a noise rate are out of order")
    n_checked, n_open = (fields.optional(name, int) or 0 for name in ("n_checked", "n_open"))
    shares = fields.floats("shares", (len(rates),), 0, 1)
    return NoiseEstimate(rates, low, high, shares, n_checked, n_open)
