"""When costs and noise push a learner to one constant answer: Eq. 3–7 of Zhu et al. (2007).

The paper has two classes with shares π₁ (common) and π₂ (rare). A false alarm costs C, and a
missed rare row rC. ε is the error rate over all rows, and ε₁ that on the common class.
"""

import numpy as np

from fastcs.core.costs import regrets
from fastcs.core.errors import InputError, check_number
from fastcs.kernels.common.arrays import Floats


def rare_class_error(error: float, rare_share: float, *, common_error: float = 0.0) -> float:
    """The error rate on the rare class that an overall ``error`` implies (Eq. 3).

    ε₂ = (ε − π₁ε₁) / π₂.

    Parameters
    ----------
    error : float
        The error rate over all rows, ε.
    rare_share : float
        The rare class's share of the rows, π₂.
    common_error : float
        The error rate on the common class, ε₁.

    Returns
    -------
    float

    References
    ----------
    Zhu, Wu, Khoshgoftaar and Shi (2007). An empirical study of the noise impact on cost-sensitive
    learning. IJCAI.

    Examples
    --------
    >>> from fastcs import rare_class_error
    >>> round(rare_class_error(0.03, rare_share=0.06), 3)
    0.5
    """
    check_number("error", error, 0, 1)
    false_alarms = _false_alarms(rare_share, common_error)
    if not false_alarms - 1e-12 <= error <= false_alarms + rare_share + 1e-12:
        raise InputError(
            f"With this rare_share and common_error, error must be from {false_alarms:g} to "
            f"{false_alarms + rare_share:g}, not {error:g}."
        )
    return float(np.clip((error - false_alarms) / rare_share, 0, 1))


def cost_of_error(
    error: float,
    rare_share: float,
    cost_ratio: float,
    *,
    common_error: float = 0.0,
    base_cost: float = 1.0,
) -> float:
    """The cost per row at an overall ``error`` rate (Eq. 4): C·[π₁ε₁ + r(ε − π₁ε₁)].

    Parameters
    ----------
    error : float
        The error rate over all rows, ε.
    rare_share : float
        The rare class's share of the rows, π₂.
    cost_ratio : float
        The cost of a miss over that of a false alarm, r.
    common_error : float
        The error rate on the common class, ε₁.
    base_cost : float
        The cost of a false alarm, C.

    Returns
    -------
    float

    References
    ----------
    Zhu, Wu, Khoshgoftaar and Shi (2007). An empirical study of the noise impact on cost-sensitive
    learning. IJCAI.

    Examples
    --------
    >>> from fastcs import cost_of_error
    >>> round(cost_of_error(0.03, rare_share=0.06, cost_ratio=10, base_cost=100), 3)
    30.0
    """
    _check_costs(cost_ratio, base_cost)
    misses = rare_share * rare_class_error(error, rare_share, common_error=common_error)
    return base_cost * (_false_alarms(rare_share, common_error) + cost_ratio * misses)


def saturation_cost(rare_share: float, cost_ratio: float, *, base_cost: float = 1.0) -> float:
    """The cost per row of the best constant answer (Eq. 5): C·min(π₁, rπ₂).

    No useful learner costs more.

    Parameters
    ----------
    rare_share : float
        The rare class's share of the rows, π₂.
    cost_ratio : float
        The cost of a miss over that of a false alarm, r.
    base_cost : float
        The cost of a false alarm, C.

    Returns
    -------
    float

    References
    ----------
    Zhu, Wu, Khoshgoftaar and Shi (2007). An empirical study of the noise impact on cost-sensitive
    learning. IJCAI.

    Examples
    --------
    >>> from fastcs import saturation_cost
    >>> round(saturation_cost(rare_share=0.373, cost_ratio=10, base_cost=100), 3)
    62.7
    """
    _check_share(rare_share)
    _check_costs(cost_ratio, base_cost)
    return float(base_cost * min(1 - rare_share, cost_ratio * rare_share))


def saturation_error(rare_share: float, cost_ratio: float, *, common_error: float = 0.0) -> float:
    """The overall error rate at which a learner costs ``saturation_cost`` (Eq. 7).

    π₁ε₁ + π₁(1 − ε₁)/r if r ≥ π₁/π₂, else π₂ + (1 − 1/r)π₁ε₁.

    Parameters
    ----------
    rare_share : float
        The rare class's share of the rows, π₂.
    cost_ratio : float
        The cost of a miss over that of a false alarm, r.
    common_error : float
        The error rate on the common class, ε₁.

    Returns
    -------
    float

    References
    ----------
    Zhu, Wu, Khoshgoftaar and Shi (2007). An empirical study of the noise impact on cost-sensitive
    learning. IJCAI.

    Examples
    --------
    >>> from fastcs import saturation_error
    >>> round(saturation_error(rare_share=0.4, cost_ratio=10), 3)
    0.06
    """
    bound = saturation_cost(rare_share, cost_ratio)
    false_alarms = _false_alarms(rare_share, common_error)
    return false_alarms + (bound - false_alarms) / cost_ratio


def break_even_rate(cost_ratio: float) -> float:
    """The share of the cheap class that must be mislabelled for a learner to collapse: 1/(1 + r).

    Past it, the observed labels make the costly class the cheapest decision for every row.

    Parameters
    ----------
    cost_ratio : float
        The cost of a miss over that of a false alarm, r.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastcs import break_even_rate
    >>> round(break_even_rate(10), 3)
    0.091
    """
    _check_costs(cost_ratio, 1.0)
    return 1 / (1 + float(cost_ratio))


def constant_answer_costs(shares: Floats, matrix: Floats) -> Floats:
    """The cost per row of always predicting each class. The least is Eq. 5 for any matrix."""
    return shares @ matrix


def break_even_rates(matrix: Floats) -> Floats:
    """For any matrix, the rate of flips from class i to j past which j beats i on pure i rows.

    It is 1 where there is no such rate, as on the diagonal.
    """
    extra = regrets(matrix)
    both = extra + extra.T
    return np.divide(extra, both, out=np.ones_like(extra), where=both > 0)


def _false_alarms(rare_share: float, common_error: float) -> float:
    _check_share(rare_share)
    check_number("common_error", common_error, 0, 1)
    return float((1 - rare_share) * common_error)


def _check_share(rare_share: float) -> None:
    check_number("rare_share", rare_share, 0, 1)
    if rare_share in (0, 1):
        raise InputError(f"rare_share must leave rows to both classes, not be {rare_share:g}.")


def _check_costs(cost_ratio: float, base_cost: float) -> None:
    for name, value in (("cost_ratio", cost_ratio), ("base_cost", base_cost)):
        check_number(name, value, 0)
        if value == 0:
            raise InputError(f"{name} must be above 0.")
