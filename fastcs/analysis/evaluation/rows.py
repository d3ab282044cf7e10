"""A model's answers for labelled rows, from which every figure of an evaluation is worked out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fastcs.cleaning.checks import Checks
from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import Limits, allocate
from fastcs.kernels.common.arrays import Floats, Ints

_TIE_DIGITS = 10


@dataclass(frozen=True, eq=False)
class DecidedRows:
    costs: CostTable
    true: Ints
    probabilities: Floats
    expected: Floats  # rows × decisions
    decided: Ints
    weights: Floats  # of mean 1, where they are positive
    groups: Ints | None
    limits: Limits
    baseline: Ints | None = None  # the decisions to beat
    checks: Checks | None = None  # with which every figure is an estimate for the true labels

    @cached_property
    def outcomes(self) -> Floats:
        """Rows × decisions: what each would have cost."""
        if self.checks is not None:
            return self.costs.expected(self.checks.truth)
        return self.costs.by_decision(self.true)

    def membership(self, code: int) -> Floats:
        """For each row, 1 if it is of this class, and else 0."""
        return 1.0 * (self.true == code) if self.checks is None else self.checks.truth[:, code]

    @cached_property
    def chances(self) -> Floats | None:
        """Rows × decisions, where a capacity cuts through rows that tie; else None."""
        return _chances(self.expected, self.decided) if self.limits else None

    @cached_property
    def incurred(self) -> Floats:
        return self.costs_of(self.decided, self.chances)

    def cost_blind(self) -> Floats:
        """What each row costs under its likeliest class, within the limits on classes if they
        leave room for all rows."""
        n_rows, n_classes = self.probabilities.shape
        limits = {code: most for code, most in self.limits.items() if code < n_classes}
        if len(limits) == n_classes and sum(limits.values()) < n_rows:
            limits = {}
        errors = np.subtract(1, self.probabilities, order="F")
        decided = allocate(errors, limits)
        return self.costs_of(decided, _chances(errors, decided) if limits else None)

    def costs_of(self, decided: Ints, chances: Floats | None = None) -> Floats:
        if chances is None:
            return self.outcomes[np.arange(len(decided)), decided]
        return (chances * self.outcomes[:, : chances.shape[1]]).sum(axis=1)


def tie_codes(values: Floats) -> Ints:
    """A code for each row of rows × values, which is shared by the rows equal but for rounding."""
    digits, exponents = np.frexp(values)
    rounded = pd.DataFrame(np.ldexp(digits.round(_TIE_DIGITS), exponents))
    return rounded.groupby(list(rounded), sort=False).ngroup().to_numpy(np.int32)


def _chances(expected: Floats, decided: Ints) -> Floats | None:
    """Which of some tied rows gets a scarce decision depends only on their order, so each counts
    with the same chance of it."""
    ties, n_decisions = tie_codes(expected - expected.min(axis=1, keepdims=True)), expected.shape[1]
    counts = np.zeros((ties.max() + 1, n_decisions))
    np.add.at(counts, (ties, decided), 1)
    if np.count_nonzero(counts) == len(counts):
        return None
    return (counts / counts.sum(axis=1, keepdims=True))[ties]
