"""The prior of an end's blur: the other classes' share of it ÷ their share of all rows.

A table has one level of blur, and each end's logit is normal about that level plus a line in what
the held-out fit shows. At the last level no end has any. The constants were fitted to tables with
known rates, real and simulated; bench/noise_quality.py confirms them on others.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from fastcs.kernels.common.arrays import Floats

_LOGITS = np.linspace(-9, 4, 261)
BLURS = expit(_LOGITS)

_LINE = 0.67, 0.3, -0.33  # in 1, the logit of the fit's own blur, and the log of its gain
_MOST_GAIN = 300  # beyond it, more rows show the same blur more clearly, and no less of it
_MOST_EXCESS = 1.75  # of the line over the fit's own logit: for classes that lie far apart
_SDS = 0.55, 1.25  # of a common class's logit, and of a rare one's
_USUAL_LEVELS, _LEVEL_SD = np.linspace(-1, 1, 7), 0.35
_HIGH_LEVELS = np.linspace(1, 3, 5)
_SHARP_END = 0.06  # the prior that an end has no blur although the table has


def rarity(shares: Floats) -> Floats:
    """0 for a class with two thirds of the rows or more, and 1 for one with a third or fewer."""
    return np.clip(2 - 3 * shares, 0, 1)


def level_prior(confusion: float, shares: Floats) -> Floats:
    """Over the usual levels, the high ones, and none."""
    sharp = np.interp(confusion, [0.4, 0.85], [0.87, 0.13])
    # Even, confused classes have two like floors, which would pass for one shared rate.
    evenness = np.interp(len(shares) * shares.min(), [0.84, 0.94], [0, 1])
    high = evenness * np.interp(confusion, [0.45, 0.75], [0, 0.7]) + 1e-30
    usual = (1 - high) * (1 - sharp) * softmax(-((_USUAL_LEVELS / _LEVEL_SD) ** 2) / 2)
    return np.r_[usual, np.full_like(_HIGH_LEVELS, high / len(_HIGH_LEVELS)), (1 - high) * sharp]


def blur_priors(fitted: float, gain: float, share: Floats) -> Floats:
    """Levels × BLURS, for the end of a class with that ``share`` of the labels."""
    line = np.dot(_LINE, [1, logit(fitted), np.log(min(gain, _MOST_GAIN))])
    centres = min(line, logit(fitted) + _MOST_EXCESS) + np.r_[_USUAL_LEVELS, _HIGH_LEVELS]
    sd = np.interp(rarity(share), [0, 1], _SDS)
    blurred = softmax(-(((_LOGITS - centres[:, None]) / sd) ** 2) / 2, axis=1)
    sharp = np.eye(1, len(BLURS))
    return np.vstack([(1 - _SHARP_END) * blurred + _SHARP_END * sharp, sharp])
