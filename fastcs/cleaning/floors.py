"""The labels at each class's end: among the rows whose features are surest of that class.

The share of other labels there is the class's floor. It is flips plus overlap, the rows that truly
are of another class. A likelihood over all rows cannot find it: a flexible link explains any floor.
"""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints

_LEAST_ROWS = 15
_ERRORS = 2.5  # an end grows while that takes more off so many standard errors than it adds overlap
_LEAST_SD = 0.5
_MOST_FLOOR = 0.45


class Ends(NamedTuple):
    counts: Floats  # class × label
    blurs: Floats  # by the fit: the other classes' share of each end ÷ their share of all rows
    confusion: float  # Gini impurity, given the features, as a share of that without them

    def floors(self) -> Floats:
        """As flip rates, true × observed class."""
        n_classes = len(self.counts)
        others = (self.counts + 0.5 / (n_classes - 1)) * (1 - np.eye(n_classes))
        floors = (others.sum(axis=1) / (self.counts.sum(axis=1) + 1)).clip(max=_MOST_FLOOR)
        return others * (floors / others.sum(axis=1))[:, None] + np.diag(1 - floors)


def read_ends(clean: Floats, labels: Ints, weights: Floats, rates: Floats) -> Ends:
    """``clean`` has held-out probabilities. They alone say where an end stops: stopping where its
    labels happen to be purest would read every floor too low. ``rates`` is a first guess."""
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
    blurs = (overlaps / (1 - shares).clip(min=1e-12)).clip(1e-3, 0.99)
    impurity = np.average((clean * (1 - clean)).sum(axis=1), weights=weights)
    return Ends(counts, blurs, float(impurity / max(1 - shares @ shares, 1e-12)))
