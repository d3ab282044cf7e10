"""The scores of one set of decisions, in one pass: a study takes them for each of its fits."""

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.jit.compiler import kernel


@kernel(nogil=False)
def score_decisions(
    labels: Ints, decisions: Ints, costs: Floats, positive: int
) -> tuple[float, float, float, float, bool]:
    """Cost per row, accuracy, false alarm rate, miss rate, and whether all decisions are alike.

    A rate whose class has no rows is NaN.
    """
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
