"""Northcutt, Jiang and Chuang's confident learning, in the form that prunes by noise rate."""

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints

_ROUNDING = 1e-6


def confidently_wrong(held_out: Floats, labels: Ints) -> tuple[np.ndarray, Floats]:
    """The rows to remove, and the probability of each row's label.

    For each label and each other class, so many rows go as are estimated to be of that class: those
    on which it leads the label most. A row whose label is the likeliest class stays.
    """
    own, is_removed = held_out[np.arange(len(labels)), labels], np.zeros(len(labels), bool)
    for label, counts in enumerate(_confident_counts(held_out, labels, own)):
        rows = np.flatnonzero(labels == label)
        for true in np.flatnonzero(counts * (np.arange(len(counts)) != label)):
            leads = held_out[rows, true] - own[rows]
            is_removed[rows[np.argpartition(-leads, counts[true] - 1)[: counts[true]]]] = True
    return is_removed & (held_out.argmax(axis=1) != labels), own


def _confident_counts(held_out: Floats, labels: Ints, own: Floats) -> Ints:
    """Label × true class, in whole numbers that sum to each label's rows.

    A row counts for a class whose probability reaches the mean among the rows with that label.
    """
    n_classes = held_out.shape[1]
    sizes = np.bincount(labels, minlength=n_classes)
    thresholds = np.where(sizes, np.bincount(labels, own, n_classes) / sizes.clip(min=1), np.inf)
    reaches = held_out >= thresholds.clip(min=2 * _ROUNDING) - _ROUNDING
    n_reached = reaches.sum(axis=1)
    guesses = np.where(n_reached > 1, held_out.argmax(axis=1), reaches.argmax(axis=1))
    cells = (labels * n_classes + guesses)[n_reached > 0]
    counts = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, -1)
    counts = np.maximum(counts, np.eye(n_classes))
    exact = counts * (sizes / counts.sum(axis=1))[:, None]
    whole = np.floor(exact).astype(np.int32)
    ranks = np.argsort(np.argsort(exact - whole, axis=1, kind="stable"), axis=1)
    return whole + (ranks >= n_classes - (sizes - whole.sum(axis=1))[:, None])
