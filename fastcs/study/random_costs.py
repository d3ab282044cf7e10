"""``random_costs``: a study's cost matrix that is drawn anew for each repeat."""

from dataclasses import dataclass

import numpy as np

from fastcs.core.errors import InputError, check_choice, check_number
from fastcs.kernels.common.arrays import Floats


@dataclass(frozen=True)
class RandomCosts:
    low: float
    high: float
    by_rarity: bool

    def matrix(self, shares: Floats, random: np.random.Generator | None) -> Floats:
        """One draw for classes with these ``shares``, or without ``random`` their expectation."""
        shape = (len(shares),) * 2
        places = 0.5 if random is None else random.random(shape)
        costs = (self.low + (self.high - self.low) * places) * (1 - np.eye(len(shares)))
        shares = np.where(shares > 0, shares, shares[shares > 0].min())
        return costs * shares / shares[:, None] if self.by_rarity else costs


def random_costs(low: float = 1, high: float = 10, *, by_rarity: bool = False) -> RandomCosts:
    """Costs for a `Study` that are drawn anew for each data set and repeat.

    All methods meet the same matrices, and a summary is the mean over them. The matrices are in
    ``results.description.datasets[dataset].costs[name].drawn``.

    Parameters
    ----------
    low, high : number
        Each error's cost is uniform between these. A right answer costs nothing.
    by_rarity : bool
        Multiply it by the predicted class's share of the rows over the true class's.

    References
    ----------
    Domingos (1999). MetaCost: a general method for making classifiers cost-sensitive. KDD.

    Examples
    --------
    >>> import fastcs
    >>> fastcs.Study(["wdbc"], costs={"random": fastcs.random_costs(1, 10)}, repeats=2).run()
    <Results: 6 of 6 fits; see .summary() and .folds>
    """
    check_number("The low end of random costs", low, 0)
    check_number("The high end of random costs", high, low)
    check_choice("by_rarity", by_rarity, (False, True))
    if not high:
        raise InputError("The high end of random costs must be above 0.")
    return RandomCosts(float(low), float(high), bool(by_rarity))
