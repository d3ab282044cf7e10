"""The scores of a fit, from a confusion matrix and from scikit-learn."""

import numpy as np
from scipy.stats import gmean
from sklearn import metrics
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


def score_classes(labels, decisions, n_classes, positive):
    recalls = metrics.recall_score(labels, decisions, labels=np.unique(labels), average=None)
    scored = [positive] if n_classes == 2 else np.union1d(labels, decisions)
    f1 = metrics.f1_score(labels, decisions, labels=scored, average="macro", zero_division=np.nan)
    return recalls.mean(), f1, gmean(recalls), metrics.matthews_corrcoef(labels, decisions)


def score_probabilities(labels, probabilities):
    n_classes = probabilities.shape[1]
    squares = ((probabilities - np.eye(n_classes)[labels]) ** 2).sum(axis=1).mean()
    log_loss = metrics.log_loss(labels, probabilities, labels=range(n_classes))
    return log_loss, squares / 2 if n_classes == 2 else squares


def score_ranking(labels, scores, code):
    if len(set(labels == code)) == 1:
        return np.nan, np.nan
    pair = labels == code, scores[:, code]
    return metrics.roc_auc_score(*pair), metrics.average_precision_score(*pair)
