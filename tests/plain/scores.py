"""The scores of decisions, from a confusion matrix."""

import numpy as np
from sklearn.metrics import confusion_matrix


def score_decisions(labels, decisions, costs, positive):
    counts = confusion_matrix(labels, decisions, labels=range(len(costs)))
    others = np.delete(counts, positive, axis=0)
    with np.errstate(invalid="ignore"):
        return (
            (counts * costs).sum() / counts.sum(),
            counts.trace() / counts.sum(),
            others[:, positive].sum() / others.sum(),
            1 - counts[positive, positive] / counts[positive].sum(),
            len(set(decisions)) == 1,
        )
