"""The methods by which every learner and every `Policy` decides."""

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import Capacity, Rationing, capacity_limits
from fastcs.core.frames import as_column, as_pandas, check_rows
from fastcs.core.labels import Labels
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.answers import Answers


class Decider(ClassifierMixin, BaseEstimator):
    """A classifier that knows its costs. A subclass writes ``cost_table_`` and ``_answers``."""

    def predict(self, X: Features) -> Labels:
        """The cheapest class for each row. `decide` considers the actions too."""
        answers = self._answers(X)
        return self.cost_table_.classes.take(
            answers.predicted(self.cost_table_.without_actions().on(X))
        )

    def expected_costs(self, X: Features) -> pd.DataFrame:
        """What each decision is expected to cost on each row: a column per class, then per action.

        Examples
        --------
        >>> import pandas as pd
        >>> from fastcs import CostTreeClassifier
        >>> X, y = pd.DataFrame({"amount": [100] * 10}), ["good"] * 9 + ["bad"]
        >>> model = CostTreeClassifier({"bad": "amount", "good": 10}).fit(X, y)
        >>> model.expected_costs(pd.DataFrame({"amount": [50, 200]}))
           bad  good
        0  9.0   5.0
        1  9.0  20.0
        """
        expected = self._answers(X).expected(self.cost_table_.on(X))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(expected, index, self.cost_table_.decisions, copy=False)

    def decide(self, X: Features, capacity: Capacity = None) -> Labels:
        """The class or action for each row, at the least total expected cost.

        Parameters
        ----------
        X : table
        capacity : dict, optional
            For a class or an action, the most rows of ``X`` that may get it. A float up to 1.0 is
            a share of the rows. Ties go to the earlier row. By default a `Policy` has its own.

        Returns
        -------
        array
            With neither actions nor a capacity, that of ``predict``.

        Examples
        --------
        >>> import pandas as pd
        >>> from fastcs import CostTreeClassifier
        >>> X, y = pd.DataFrame({"amount": [100] * 10}), ["good"] * 9 + ["bad"]
        >>> costs = {"bad": "amount", "good": 50, ("bad", "review"): 8, ("good", "review"): 8}
        >>> model = CostTreeClassifier(costs, actions=["review"]).fit(X, y)
        >>> new = pd.DataFrame({"amount": [50, 200, 300]})
        >>> model.decide(new).tolist()
        ['good', 'review', 'review']
        >>> model.decide(new, capacity={"review": 1}).tolist()
        ['good', 'good', 'review']
        """
        return self.cost_table_.decisions.take(self._decided(X, capacity))

    def predict_proba(self, X: Features) -> Floats:
        """Each row's class probabilities, undistorted by costs, in the order of ``classes_``."""
        return self._answers(X).probabilities

    def score(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of ``predict``, as in scikit-learn. `cost_scorer` scores by cost."""
        check_rows(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, as_column(y), as_pandas(sample_weight)))

    @property
    def cost_table_(self) -> CostTable:
        """The costs that decide, with their formulas and actions."""
        raise NotImplementedError

    def _answers(self, X: Features) -> Answers:
        raise NotImplementedError

    def _rationing(self, capacity: Capacity, n_rows: int) -> Rationing:
        return Rationing(capacity_limits(capacity, self.cost_table_.decisions, n_rows))

    def _decided(self, X: Features, capacity: Capacity = None) -> Ints:
        answers = self._answers(X)
        return answers.decided(self.cost_table_.on(X), self._rationing(capacity, len(answers)))
