"""The scores of one fit's test rows, each in one pass: a study takes them for every fit.

Of two classes, the positive one is scored. Of more, each is scored against the rest, and the mean
is taken. A score that the rows leave undefined is NaN.
"""

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints, Longs
from fastcs.kernels.jit.compiler import kernel

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log_loss


@kernel(nogil=False)
def score_decisions(
    labels: Ints, decisions: Ints, costs: Floats, positive: int
) -> tuple[float, float, float, float, bool]:
    """Cost per row, accuracy, false alarm rate, miss rate, and whether all decisions are alike."""
    cost = right = positives = false_alarms = misses = 0.0
    is_constant = True
    for row in range(len(labels)):
        label, decision = labels[row], decisions[row]
        cost += costs[label, decision]
        right += label == decision
        positives += label == positive
        false_alarms += (label != positive) & (decision == positive)
        misses += (label == positive) & (decision != positive)
        is_constant &= decision == decisions[0]
    n_rows = len(labels)
    false_alarm_rate = false_alarms / (n_rows - positives)
    return cost / n_rows, right / n_rows, false_alarm_rate, misses / positives, is_constant


@kernel(nogil=False)
def score_classes(
    labels: Ints, decisions: Ints, n_classes: int, positive: int, counts: Floats
) -> tuple[float, float, float, float]:
    """Balanced accuracy, F1, the geometric mean of the recalls, and Matthews's correlation.

    ``counts`` is 3 × decisions, all zero. It gets each one's hits, true rows and decided rows.
    """
    for row in range(len(labels)):
        counts[0, labels[row]] += labels[row] == decisions[row]
        counts[1, labels[row]] += 1
        counts[2, decisions[row]] += 1
    recalls = log_recalls = n_present = f1 = n_scored = 0.0
    hits = by_chance = true_squares = decided_squares = 0.0
    for code in range(counts.shape[1]):
        n_hits, n_true, n_decided = counts[0, code], counts[1, code], counts[2, code]
        if n_true:
            recalls += n_hits / n_true
            log_recalls += np.log(n_hits / n_true)
            n_present += 1
        if n_true + n_decided and (code == positive if n_classes == 2 else code < n_classes):
            f1 += 2 * n_hits / (n_true + n_decided)
            n_scored += 1
        hits += n_hits
        by_chance += n_true * n_decided
        true_squares += n_true**2
        decided_squares += n_decided**2
    n_rows = float(len(labels))
    spread = np.sqrt((n_rows**2 - true_squares) * (n_rows**2 - decided_squares))
    correlation = (hits * n_rows - by_chance) / spread if spread else 0.0
    return recalls / n_present, f1 / n_scored, np.exp(log_recalls / n_present), correlation


@kernel(nogil=False)
def score_probabilities(labels: Ints, probabilities: Floats) -> tuple[float, float]:
    """Log loss, and Brier's score: as in scikit-learn, up to 1 for two classes and 2 for more."""
    n_rows, n_classes = probabilities.shape
    log_loss = squares = 0.0
    for row in range(n_rows):
        of_label = probabilities[row, labels[row]]
        log_loss -= np.log(min(max(of_label, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY))
        for code in range(n_classes):
            squares += (probabilities[row, code] - (code == labels[row])) ** 2
    return log_loss / n_rows, squares / n_rows / (2 if n_classes == 2 else 1)


@kernel(nogil=False)
def score_ranking(labels: Ints, scores: Floats, code: int, order: Longs) -> tuple[float, float]:
    """The area under the ROC curve and the average precision of one class against the rest.

    ``scores`` is rows × classes, and ``order`` sorts the rows by the scores of that class.
    """
    hits = others = hits_before = others_before = area = precisions = 0.0
    for place in range(len(order) - 1, -1, -1):
        row = order[place]
        hits += labels[row] == code
        others += labels[row] != code
        if place == 0 or scores[order[place - 1], code] != scores[row, code]:
            area += (others - others_before) * (hits + hits_before) / 2
            precisions += (hits - hits_before) * hits / (hits + others)
            hits_before, others_before = hits, others
    return area / (hits * others), precisions / hits if others else np.nan
