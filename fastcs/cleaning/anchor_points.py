"""Each class's anchor points: the rows whose features are surest of that class.

The share of other labels among them is the class's observed flip rate. It counts flipped labels,
and also the overlap: rows that truly are of another class. A likelihood over all rows cannot find
the flip rate, because a flexible model explains any rate equally well.
"""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints

_LEAST_ROWS = 15
# Anchor points are added while that lowers the sum of their overlap and so many standard errors.
_ERRORS = 2.5
_LEAST_SD = 0.5
_MOST_RATE = 0.45


class AnchorPoints(NamedTuple):
    counts: Floats  # class × label
    overlaps: Floats  # by the fit: other classes' share of a class's anchors ÷ that of all rows
    confusion: float  # Gini impurity, given the features, as a share of that without them

    def observed_rates(self) -> Floats:
        """True × observed class."""
        n_classes = len(self.counts)
        others = (self.counts + 0.5 / (n_classes - 1)) * (1 - np.eye(n_classes))
        rates = (others.sum(axis=1) / (self.counts.sum(axis=1) + 1)).clip(max=_MOST_RATE)
        return others * (rates / others.sum(axis=1))[:, None] + np.diag(1 - rates)


def find_anchor_points(clean: Floats, labels: Ints, weights: Floats, rates: Floats) -> AnchorPoints:
    """``clean`` has held-out probabilities, and ``rates`` is a first guess.

    The probabilities alone choose the anchor points. Choosing those whose labels happen to be
    purest would make every rate look too low.
    """
    n_classes = clean.shape[1]
    counts, overlaps = np.empty((n_classes, n_classes)), np.empty(n_classes)
    kept = rates.diagonal()
    contrast = kept - (rates.sum(axis=0) - kept) / (n_classes - 1)
    margins = _LEAST_SD + _ERRORS * np.sqrt(kept * (1 - kept)) / contrast
    for k, (probabilities, margin) in enumerate(zip(clean.T, margins, strict=True)):
        order = np.argsort(-probabilities, kind="stable")
        surest, sizes = probabilities[order], weights[order].cumsum()
        overlap = (weights[order] * (1 - surest)).cumsum() / sizes
        error = overlap + margin / np.sqrt(sizes)
        error[:-1][(sizes[:-1] < _LEAST_ROWS) | (surest[:-1] == surest[1:])] = np.inf
        last = error.argmin()
        rows = order[: last + 1]
        counts[k], overlaps[k] = np.bincount(labels[rows], weights[rows], n_classes), overlap[last]
    shares = np.average(clean, axis=0, weights=weights)
    relative = (overlaps / (1 - shares).clip(min=1e-12)).clip(1e-3, 0.99)
    impurity = np.average((clean * (1 - clean)).sum(axis=1), weights=weights)
    return AnchorPoints(counts, relative, float(impurity / max(1 - shares @ shares, 1e-12)))
