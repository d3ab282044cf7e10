"""``evaluate`` and what it returns."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.analysis.evaluation.measures import Measures
from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.core.decisions import Capacity, capacity_limits
from fastcs.core.errors import InputError, check_number, listing
from fastcs.core.frames import check_rows
from fastcs.core.labels import encode_labels, relative_weights
from fastcs.core.metrics import final_step
from fastcs.data.row_codes import encode_groups
from fastcs.data.schema import Features
from fastcs.learners.answers import Answers
from fastcs.learners.base import CostClassifier

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def evaluate(
    model: Any,
    X: Features,
    y: ArrayLike,
    *,
    capacity: Capacity = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: int = 0,
) -> "Evaluation":
    """What a fitted model costs and saves on labelled rows that it has not seen.

    Parameters
    ----------
    model : fitted fastcs learner, or a Pipeline or search that ends in one
        It is judged by its own costs, on what its ``decide`` gives.
    X : table
    y : array-like of shape (n_samples,)
        Taken as true.
    capacity : dict, optional
        As for ``decide``. Where it cuts through rows that tie, every figure is the mean over which
        of them get the decision.
    sample_weight : array-like of shape (n_samples,), optional
        Relative weights of the rows. A capacity still counts rows.
    groups : array-like of shape (n_samples,), optional
        Rows that are not independent, such as one customer's, are resampled together.
    random_state : int
        Seeds the bootstrap.

    Returns
    -------
    Evaluation

    References
    ----------
    Efron and Tibshirani (1993). An Introduction to the Bootstrap, chapter 13.

    Examples
    --------
    >>> import pandas as pd
    >>> import fastcs
    >>> X = pd.DataFrame({"amount": [50, 200] * 50})
    >>> y = (["good"] * 18 + ["bad"] * 2) * 5
    >>> model = fastcs.CostTreeClassifier({"bad": "amount", "good": 10}).fit(X, y)
    >>> fastcs.evaluate(model, X, y).summary()[["cost", "savings"]].round(2)
                cost  savings
    decisions
    model        7.0     0.22
    cost-blind  12.5    -0.39
    constant     9.0     0.00
    """
    check_number("random_state", random_state, 0, whole=True)
    model, X = final_step(model, X)
    if not isinstance(model, CostClassifier):
        raise InputError(
            f"evaluate needs a fastcs learner, which knows its costs, not {type(model).__name__}. "
            "Fit yours inside NoiseAwareClassifier(yours, costs=costs, noise_rates=None)."
        )
    costs, table = model.cost_table_, model._encode(X)
    labels, codes = encode_labels(y)
    check_rows(X=X, y=y, sample_weight=sample_weight, groups=groups)
    if not len(codes):
        raise InputError("evaluate needs at least one row.")
    code_of = {label: code for code, label in enumerate(costs.classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in code_of]:
        raise InputError(
            f"The labels include {listing(unknown)}, but the model's classes are "
            f"{listing(costs.classes, 30)}."
        )
    true = np.array([code_of[label] for label in labels.tolist()], np.int32)[codes]
    n_rows, costs = len(true), costs.on(X)
    weights = np.ones(n_rows) if sample_weight is None else relative_weights(sample_weight, n_rows)
    limits = capacity_limits(capacity, costs.decisions, n_rows)
    answers = Answers(model, table)
    rows = DecidedRows(
        costs,
        true,
        answers.probabilities,
        answers.expected(costs),
        answers.decided(costs, limits),
        weights,
        None if groups is None else encode_groups(groups),
        limits,
    )
    rates = getattr(model, "noise_rates_", None)
    allows_for_noise = rates is not None and bool(np.diagonal(rates).min() < 0.99)
    return Evaluation(Measures.of(rows, type(model).__name__, allows_for_noise, random_state))


class Evaluation:
    """What `evaluate` found. Printing it gives the main tables.

    Attributes
    ----------
    confusion, confusion_costs : DataFrame
        True class × decision: the rows, and what they cost in all. Both count the weights.
    calibration : DataFrame
        For bins of about equally many rows, the mean ``predicted`` probability of a ``label``, and
        the share ``observed`` to have it, from ``low`` to ``high``. Of two classes, the label is
        the costlier to miss; of many, the six costliest.
    capacity : DataFrame
        The ``cost`` and ``savings`` if so many ``rows`` got a ``decision``, those first that gain
        most. ``wanted`` holds as far as the model would go with no limit. The decisions are those
        with a capacity, else the actions, else the class that is costliest to miss.

    Examples
    --------
    >>> import fastcs
    >>> X, y = [[0], [1]] * 10, ["good", "bad"] * 10
    >>> model = fastcs.CostTreeClassifier({"bad": 5}).fit(X, y)
    >>> fastcs.evaluate(model, X, y, capacity={"bad": 8}).confusion_costs
    decision  bad  good
    true
    bad       0.0  10.0
    good      0.0   0.0
    """

    def __init__(self, measures: Measures) -> None:
        self._measures = measures
        self.confusion = measures.confusion
        self.confusion_costs = measures.confusion_costs
        self.calibration = measures.calibration
        self.capacity = measures.capacity

    def summary(self) -> pd.DataFrame:
        """A row each for the ``model``, its ``cost-blind`` decisions and the best ``constant``.

        The constant may be any class or action that the capacity allows for all rows. The
        cost-blind decision is the likeliest class. ``cost`` is per row; ``saved`` is how far
        that lies below the constant's, and ``savings`` that as a share, or NaN if the constant
        costs nothing. Each has a 95% bootstrap interval, as in ``cost_low`` and ``cost_high``.
        ``total_cost`` is that of all rows.
        """
        return self._measures.summary.copy()

    def plot(self, kind: str | None = None) -> "Figure":
        """A matplotlib figure of ``"savings"``, ``"capacity"`` or ``"calibration"``, or of all."""
        from fastcs.report.figures.evaluation import plot_evaluation

        return plot_evaluation(self._measures, kind)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one offline page, if ``path`` ends in ``.html``, and return its path.

        Any other path is a folder, for ``report.html``, the tables as CSV and the figures.
        """
        from fastcs.report.folder import write_evaluation

        return write_evaluation(self._measures, path)

    def __repr__(self) -> str:
        from fastcs.report.evaluation import evaluation_lines

        return "\n".join(evaluation_lines(self._measures))
