"""``Policy``: any classifier's probabilities, with the costs and capacity that decide on them."""

from collections.abc import Hashable, Sequence
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from fastcs.core.base_rates import BaseRate, known_shares
from fastcs.core.costs import Actions, Costs
from fastcs.core.decisions import Capacity, Rationing, capacity_limits
from fastcs.core.errors import InputError, listing, plain, warn
from fastcs.core.frames import check_rows
from fastcs.core.labels import relative_weights
from fastcs.core.wording import for_caller
from fastcs.data.labelled import class_codes
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.answers import Answers
from fastcs.learners.explainable import Explainable
from fastcs.learners.parameters import fresh_copy
from fastcs.policy.calibration import Calibration, fit_to_labels, move_to_shares, unchanged
from fastcs.policy.cutoffs import Cutoffs, count_decided, cutoff_prices
from fastcs.policy.priced import PricedEstimator

_WELL_USED = 0.8  # of the rows that the exact solution gives a limited decision


class Policy(PricedEstimator, Explainable):
    """The decisions that lose least, from the probabilities of any classifier.

    It never refits, rescales or recodes what it is given, so its costs and its capacity can be
    changed at any time with ``set_params``. Around a fastcs learner, it can be saved, explained and
    written as SQL.

    Parameters
    ----------
    estimator : classifier with predict_proba, or Scores
        One that is fitted already needs no ``fit``. It may be a Pipeline or a search.
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). A price may be a formula over the
        columns of ``X``, such as ``"0.75 * amount"``. By default those of a fastcs learner, and
        else 1 for every error.
    actions : list of names, optional
        Decisions that are no class, for ``decide``. ``costs`` prices each for every true class.
    cost_only : list of column names, optional
        Formulas may read these columns, and the estimator never sees them.
    capacity : dict, optional
        For a class or an action, the most rows of a table that may get it. A float up to 1.0 is a
        share. ``decide``, `cost_scorer`, `evaluate` and a study keep to it; ``predict`` does not.

    Attributes
    ----------
    classes_ : array
    estimator_ : classifier
        The clone that ``fit`` has fitted.
    cutoffs_ : dict
        After `with_cutoffs`: the price that is added to the cost of each limited decision.

    References
    ----------
    Elkan (2001). The foundations of cost-sensitive learning. IJCAI.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fastcs import Policy
    >>> debts = pd.DataFrame({"debt": [0, 1, 2, 3] * 25})
    >>> model = LogisticRegression().fit(debts, ["good", "good", "good", "bad"] * 25)
    >>> policy = Policy(model, {"bad": "amount", "good": 10}, cost_only=["amount"])
    >>> policy.decide(pd.DataFrame({"debt": [2, 2], "amount": [20, 900]})).tolist()
    ['good', 'bad']
    """

    _calibration: Calibration | None = None
    _cutoffs: Cutoffs | None = None

    def __init__(
        self,
        estimator: Any,
        costs: Costs = None,
        *,
        actions: Actions = None,
        cost_only: Sequence[str] | None = None,
        capacity: Capacity = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.cost_only = cost_only
        self.capacity = capacity

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        checked: ArrayLike | None = None,
    ) -> Self:
        """Fit a clone of the estimator to ``X``, less the ``cost_only`` columns.

        ``groups`` and ``checked`` go to an estimator that takes them. For any other, the checked
        rows have their labels put right. Earlier cut-offs and recalibration are forgotten.
        """
        for name in ("_calibration", "_cutoffs"):
            self.__dict__.pop(name, None)
        self._fit_estimator(X, y, sample_weight, groups, checked)
        capacity_limits(self.capacity, self.cost_table_.decisions, 0)
        return self

    def recalibrate(
        self,
        X: Features,
        y: ArrayLike | None = None,
        *,
        base_rate: BaseRate = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """A new Policy whose probabilities suit the rows ``X``. The estimator is not refitted.

        Parameters
        ----------
        X : table
            Recent rows, on which the estimator was not trained. Cut-offs are set anew on them.
        y : array-like, optional
            Their labels, to which a slope and an intercept on the log-odds are fitted. With many
            classes, that is a temperature, and an intercept for each class.
        base_rate : dict of class and share, optional
            Moves the intercepts until the class's mean probability on ``X`` is that share.
        sample_weight : array-like, optional

        References
        ----------
        Platt (1999). Probabilistic outputs for support vector machines. Advances in Large Margin
        Classifiers.

        Examples
        --------
        >>> import pandas as pd
        >>> from fastcs import Policy, Scores
        >>> X = pd.DataFrame({"p": [0.1, 0.3]})
        >>> policy = Policy(Scores({"bad": "p"}, classes=["bad", "good"]))
        >>> policy.recalibrate(X, base_rate={"bad": 0.4}).predict_proba(X)[:, 0].round(2).tolist()
        [0.24, 0.56]
        """
        if y is None and base_rate is None:
            raise InputError("To recalibrate, give the rows' labels, or a base rate.")
        check_rows(X=X, y=y, sample_weight=sample_weight)
        given, classes = self._estimated(X), self.classes_
        if not len(given):
            raise InputError("To recalibrate, give at least one row.")
        weights = np.ones(len(given)) if sample_weight is None else sample_weight
        weights = relative_weights(weights, len(given))
        calibration = self._calibration or unchanged(given)
        if y is not None:
            labels = class_codes(y, classes)
            if len(absent := classes[np.bincount(labels, weights, len(classes)) == 0]):
                raise InputError(
                    f"No row has the label {listing(absent)}, whose probability would then be 0 "
                    "for good. Recalibrate on more rows, or by a base rate."
                )
            calibration = fit_to_labels(given, labels, weights)
        if base_rate is not None:
            shares = known_shares(base_rate, classes)
            calibration = move_to_shares(calibration, given, shares, weights)
        policy = self._twin()
        policy._calibration = calibration
        if (old := self._cutoffs) is not None:
            policy._set_cutoffs(X, old.shares if old.capacity == self.capacity else self.capacity)
        return policy

    def with_cutoffs(self, X: Features) -> Self:
        """A new Policy that decides each row alone, and keeps the capacity on rows like ``X``.

        Each limited decision gets a price, which is added to its cost: what the last row of ``X``
        that gets the decision gains by it. So a single request, or a row in SQL, needs no others.
        A capacity in rows counts as that share of ``X``.

        Examples
        --------
        >>> import pandas as pd
        >>> from fastcs import Policy, Scores
        >>> scores = Scores({"bad": "p"}, classes=["bad", "good"])
        >>> policy = Policy(scores, {"bad": 9}, capacity={"bad": 0.25})
        >>> policy = policy.with_cutoffs(pd.DataFrame({"p": [0.1, 0.2, 0.4, 0.6]}))
        >>> policy.decide({"p": 0.45}).tolist(), policy.decide({"p": 0.55}).tolist()
        (['good'], ['bad'])
        """
        if not self.capacity:
            raise InputError("with_cutoffs needs a Policy that has a capacity.")
        policy = self._twin()
        policy._cutoffs = None
        policy._set_cutoffs(X, self.capacity)
        return policy

    def to_sql(
        self,
        *,
        probabilities: bool = False,
        label: Hashable | None = None,
        dialect: str | None = None,
    ) -> str:
        """As `CostBoostClassifier.to_sql`, around a tree, a booster or `Scores`.

        The expression includes the recalibration and the cut-offs. A capacity needs cut-offs.
        """
        from fastcs.export.sql_policy import policy_sql

        if self.capacity and self._cutoffs is None and not probabilities:
            raise InputError(
                "SQL decides each row alone, and so can keep to the capacity only by cut-offs. "
                + for_caller(
                    python="Call with_cutoffs(X) first.",
                    command="fastcs recalibrate --capacity sets them on a file.",
                )
            )
        return policy_sql(self, probabilities, label, dialect)

    @property
    def cutoffs_(self) -> dict[Hashable, float]:
        if self._cutoffs is None:
            raise AttributeError("cutoffs_ exists only in what with_cutoffs returns.")
        prices = pd.Series(self._prices, self.cost_table_.decisions)
        return {name: float(prices.loc[name]) for name in self._cutoffs.shares}

    def _answers(self, X: Features) -> Answers:
        probabilities = self._estimated(X)
        if self._calibration is not None:
            probabilities = self._calibration.apply(probabilities)
        return Answers(probabilities)

    def _rationing(self, capacity: Capacity, n_rows: int) -> Rationing:
        if capacity is not None or not self.capacity:
            return super()._rationing(capacity, n_rows)
        if (cutoffs := self._cutoffs) is not None:
            decisions = self.cost_table_.decisions
            shares = cutoffs.shares if cutoffs.always_apply else self.capacity
            limits = capacity_limits(shares, decisions, n_rows, allows_none=True)
            if cutoffs.always_apply or not all(limits.values()):
                return Rationing(limits, self._prices)
        return super()._rationing(self.capacity, n_rows)

    @property
    def _prices(self) -> Floats | None:
        if self._cutoffs is None or not self.capacity:
            return None
        if not self._cutoffs.suit(self.cost_table_, self.capacity):
            raise InputError(
                "This Policy's cut-offs were set for other costs or another capacity. Call "
                "with_cutoffs(X) again."
            )
        return self._cutoffs.prices

    def _set_cutoffs(self, X: Features, capacity: Capacity) -> None:
        costs = self.cost_table_
        expected, names = self._answers(X).expected(costs.on(X)), pd.Index(costs.decisions).tolist()
        if not len(expected):
            raise InputError("To set cut-offs, give at least one row.")
        limits = capacity_limits(capacity, costs.decisions, len(expected))
        prices = cutoff_prices(expected, limits)
        exact, alone = (count_decided(expected, Rationing(limits, p)) for p in (None, prices))
        for code, most in limits.items():
            if not _WELL_USED * exact[code] <= alone[code] <= most:
                warn(
                    f"The cut-off gives {plain(names[code])!r} to {alone[code]:,} of these rows, "
                    f"where its capacity is {most:,}: many rows tie, and no cut-off can part them."
                )
        shares = {names[code]: min(most / len(expected), 1.0) for code, most in limits.items()}
        always_apply = self._cutoffs is None or self._cutoffs.always_apply
        self._cutoffs = Cutoffs(prices, shares, always_apply, costs, deepcopy(self.capacity))

    def _twin(self) -> Self:
        """It shares the estimator, which neither of them changes."""
        twin = copy(self)
        for name in ("costs", "actions", "cost_only", "capacity"):
            setattr(twin, name, deepcopy(getattr(self, name)))
        return twin

    def _explained(self, X: Features) -> Ints:
        return self._decided(X)

    def _contributions(self, table: Any, code: int) -> Floats:
        learner, calibration = self._explainable(), self._calibration
        parts = learner._contributions(table, code)
        if calibration is None:
            return parts
        if self._score_name == "probability":  # which is no sum any more: the base takes the change
            new = calibration.apply(learner._probabilities(table))[:, code]
            parts[:, -1] = new - parts[:, :-1].sum(axis=1)
            return parts
        intercepts = calibration.intercepts
        parts *= calibration.slope
        parts[:, -1] += intercepts[code] - (intercepts[1 - code] if len(intercepts) == 2 else 0)
        return parts

    def _describe(self) -> str:
        kind = "policy" if self._calibration is None else "recalibrated policy"
        return f"a {kind} around {self._model._describe()}"

    def __sklearn_clone__(self) -> Self:
        parameters = self.get_params(deep=False)
        estimator = fresh_copy(parameters.pop("estimator"))
        return type(self)(estimator, **clone(parameters, safe=False))
