"""``evaluate`` and what it returns."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.analysis.drift import drift
from fastcs.analysis.evaluation.baseline import baseline_decisions, encode_baseline
from fastcs.analysis.evaluation.measures import Measures, checked_wording
from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.analysis.evaluation.segments import encode_segments
from fastcs.cleaning.checks import checked_chances, estimate_truth
from fastcs.core.decisions import Capacity
from fastcs.core.errors import InputError, check_number, listing
from fastcs.core.frames import check_rows
from fastcs.core.labels import Labels, encode_labels, relative_weights
from fastcs.core.metrics import final_step
from fastcs.core.wording import option
from fastcs.data.row_codes import encode_checked, encode_groups
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Ints
from fastcs.learners.decider import Decider

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def evaluate(
    model: Any,
    X: Features,
    y: ArrayLike,
    *,
    capacity: Capacity = None,
    baseline: Any = None,
    by: ArrayLike | None = None,
    before: Features = None,
    checked: ArrayLike | None = None,
    chance: ArrayLike | None = None,
    names: Mapping[Any, str] | None = None,
    unit: str | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: int = 0,
) -> "Evaluation":
    """What a fitted model costs and saves on labelled rows that it has not seen.

    Parameters
    ----------
    model : Policy or fitted fastcs learner, or a Pipeline or search that ends in one
        It is judged by its own costs, on what its ``decide`` gives. A `Policy` gives costs to any
        other classifier.
    X : table
    y : array-like of shape (n_samples,)
        Taken as true, unless rows are ``checked``.
    capacity : dict, optional
        As for ``decide``. Where it cuts through rows that tie, every figure is the mean over which
        of them get the decision. By default a `Policy` has its own.
    baseline : array-like, one decision, or fitted model, optional
        What is done today, which is priced by the model's costs. A fastcs learner or a `Policy`
        decides by its own costs, and within ``capacity`` if that is given here.
    by : array-like of shape (n_samples,), optional
        Each row's month or segment. A capacity holds for all the rows together.
    before : table, optional
        Earlier rows, such as the training rows, from which to measure the `drift`.
    checked : array-like of shape (n_samples,), optional
        The true label where someone has verified the row, and missing elsewhere. Every figure is
        then an estimate for the true labels, and the intervals allow for that.
    chance : array-like of shape (n_samples,) or "random"
        Needed with ``checked``: the value from `plan_checks` on each checked row, or "random" if
        they were picked at random. Rows from the top of an audit will not do.
    names : dict of decision and text, optional
        What printed tables and the page call each decision, such as ``{1: "decline"}``.
    unit : str, optional
        Their currency, such as "€".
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
    decider, inputs = final_step(model, X)
    if not isinstance(decider, Decider):
        raise InputError(
            f"evaluate needs a fastcs learner or a Policy, which knows its costs, not "
            f"{type(decider).__name__}. Give it Policy(model, costs), which needs no new fit."
        )
    costs, answers = decider.cost_table_, decider._answers(inputs)
    wording, segments = checked_wording(names, unit, costs.decisions), None
    if by is not None:
        segments = encode_segments(by)
    true = _class_codes(y, costs.classes)
    check_rows(X=X, y=y, by=by, checked=checked, sample_weight=sample_weight, groups=groups)
    if not (n_rows := len(true)):
        raise InputError("evaluate needs at least one row.")
    if baseline is not None:
        given = baseline_decisions(baseline, X, decider, capacity)
        baseline = encode_baseline(given, X, n_rows, costs.decisions, wording.names)
    checks = None
    if checked is not None:
        found = encode_checked(checked, costs.classes, true)
        checks = estimate_truth(answers.probabilities, true, found, checked_chances(chance, found))
    elif chance is not None:
        raise InputError(f"{option('chance')} goes with {option('checked')}.")
    costs, rationing = costs.on(inputs), decider._rationing(capacity, n_rows)
    rows = DecidedRows(
        costs,
        true,
        answers.probabilities,
        answers.expected(costs),
        answers.decided(costs, rationing),
        np.ones(n_rows) if sample_weight is None else relative_weights(sample_weight, n_rows),
        None if groups is None else encode_groups(groups),
        rationing.limits,
        baseline,
        checks,
    )
    learner = getattr(decider, "_model", decider)
    rates = getattr(learner, "noise_rates_", None)
    allows_for_noise = rates is not None and bool(np.diagonal(rates).min() < 0.99)
    title = type(learner).__name__
    measures = Measures.of(rows, title, allows_for_noise, random_state, wording, segments)
    return Evaluation(measures._replace(drift=None if before is None else drift(before, X, model)))


def _class_codes(y: ArrayLike, classes: Labels) -> Ints:
    labels, codes = encode_labels(y)
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in code_of]:
        raise InputError(
            f"The labels include {listing(unknown)}, but the model's classes are "
            f"{listing(classes, 30)}."
        )
    return np.array([code_of[label] for label in labels.tolist()], np.int32)[codes]


class Evaluation:
    """What `evaluate` found. Printing it gives the main tables.

    Attributes
    ----------
    gain : Series
        The baseline's cost per row less the model's: its ``value``, and ``low`` to ``high``, a 95%
        interval that pairs the two on each row. With no baseline, it is over the best constant.
    discrimination : Series
        ``auc``, ``gini`` and ``ks``. Of many classes, the mean of each against the rest.
    shares : DataFrame
        For the classes of ``calibration``: the mean ``predicted`` probability, the ``observed``
        share, and whether the one ``is_off`` from the other, by more than chance explains.
    segments : DataFrame or None
        For each value of ``by``: its ``rows``, ``cost``, ``baseline_cost``, ``gain``, ``gain_low``,
        ``gain_high`` and ``auc``, and the columns of ``shares`` for the costliest class.
    drift : DataFrame or None
        What `drift` finds since the rows ``before``.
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
        self.gain = measures.gain
        self.discrimination = measures.discrimination
        self.shares = measures.shares
        self.segments = measures.segments
        self.drift = measures.drift
        self.confusion = measures.confusion
        self.confusion_costs = measures.confusion_costs
        self.calibration = measures.calibration
        self.capacity = measures.capacity

    def summary(self) -> pd.DataFrame:
        """A row each for the ``model``, any ``baseline``, ``cost-blind`` and the best ``constant``.

        The constant may be any class or action that the capacity allows for all rows. The
        cost-blind decision is the likeliest class. ``cost`` is per row; ``saved`` is how far
        that lies below the constant's, and ``savings`` that as a share, or NaN if the constant
        costs nothing. Each has a 95% bootstrap interval, as in ``cost_low`` and ``cost_high``.
        ``total_cost`` is that of all rows.
        """
        return self._measures.summary.copy()

    def plot(self, kind: str | None = None) -> "Figure":
        """A matplotlib figure of ``"savings"``, ``"capacity"`` or ``"calibration"``, or of all.

        With ``by`` or ``before``, there are ``"segments"`` and ``"drift"`` too.
        """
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
