"""The prior on how much the classes still overlap among a class's anchor points.

The overlap is the other classes' share of those points ÷ their share of all rows. A table has one
level of overlap, and the logit of each class's is normal about that level plus a linear function of
what the held-out fit shows. At the last level, no class has any. The constants were fitted to
tables with known rates, real and simulated; bench/quality/fit_prior.py fits them again.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from fastcs.kernels.common.arrays import Floats

_LOGITS = np.linspace(-9, 4, 261)
OVERLAPS = expit(_LOGITS)

_LINE = 0.67, 0.3, -0.33  # an intercept, and slopes on the fitted overlap's logit and the log gain
_MOST_GAIN = 300  # beyond it, more rows show the same overlap more clearly, and no less of it
_MOST_EXCESS = 1.75  # by which that may exceed the fitted logit, for classes that lie far apart
_SDS = 0.55, 1.25  # of a common class's logit, and of a rare one's
_USUAL_LEVELS, _LEVEL_SD = np.linspace(-1, 1, 7), 0.35
_HIGH_LEVELS = np.linspace(1, 3, 5)
_NO_OVERLAP = 0.06  # the prior that a class has no overlap although the table has some
_CONFUSIONS, _NO_OVERLAP_IN_TABLE = (0.4, 0.85), (0.87, 0.13)  # from the first pair to the second
_EVEN_SHARES, _HIGH_CONFUSIONS, _HIGH_SHARE = (0.84, 0.94), (0.45, 0.75), 0.7


def rarity(shares: Floats) -> Floats:
    """0 for a class with two thirds of the rows or more, and 1 for one with a third or fewer."""
    return np.clip(2 - 3 * shares, 0, 1)


def level_prior(confusion: float, shares: Floats) -> Floats:
    """The prior of a table's level of overlap: over the usual levels, the high ones, and none."""
    none = np.interp(confusion, _CONFUSIONS, _NO_OVERLAP_IN_TABLE)
    # Overlapping classes of equal size show two equal rates, which would pass for even noise.
    evenness = np.interp(len(shares) * shares.min(), _EVEN_SHARES, [0, 1])
    high = evenness * np.interp(confusion, _HIGH_CONFUSIONS, [0, _HIGH_SHARE]) + 1e-30
    usual = (1 - high) * (1 - none) * softmax(-((_USUAL_LEVELS / _LEVEL_SD) ** 2) / 2)
    return np.r_[usual, np.full_like(_HIGH_LEVELS, high / len(_HIGH_LEVELS)), (1 - high) * none]


def overlap_priors(fitted: float, gain: float, share: Floats) -> Floats:
    """Levels × OVERLAPS, for the anchor points of a class with that ``share`` of the labels."""
    line = np.dot(_LINE, [1, logit(fitted), np.log(min(gain, _MOST_GAIN))])
    centres = min(line, logit(fitted) + _MOST_EXCESS) + np.r_[_USUAL_LEVELS, _HIGH_LEVELS]
    sd = np.interp(rarity(share), [0, 1], _SDS)
    some = softmax(-(((_LOGITS - centres[:, None]) / sd) ** 2) / 2, axis=1)
    none = np.eye(1, len(OVERLAPS))
    return np.vstack([(1 - _NO_OVERLAP) * some + _NO_OVERLAP * none, none])
