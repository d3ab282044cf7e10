"""The methods of the learners that can say what each column adds to a row's score."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import pandas as pd

from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.base import CostClassifier
from fastcs.learners.decider import Decider

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Explainable(Decider):
    """A subclass also writes ``_contributions``, and ``_score_name`` if that is no probability."""

    def explain(self, X: Features, label: Hashable | None = None) -> pd.DataFrame:
        """What each column adds to each row's score for a class: its Shapley value.

        A booster's score is the class's log-odds or, with many classes, its logit. That of a tree
        or a forest is the class's probability.

        Parameters
        ----------
        X : table
        label : a class, optional
            By default ``classes_[1]``.

        Returns
        -------
        DataFrame
            With the index of ``X``, the model's columns, and then ``base``: the mean score of the
            training rows (``base_`` if the model has a column "base"). A row sums to its score.

        References
        ----------
        Lundberg, Erion and Lee (2018). Consistent individualized feature attribution for tree
        ensembles. arXiv:1802.03888.

        Examples
        --------
        >>> from fastcs import CostTreeClassifier
        >>> X = pd.DataFrame({"debt": [0, 9] * 9, "age": 40})
        >>> CostTreeClassifier().fit(X, ["good", "bad"] * 9).explain(X[:2], "bad").round(2)
           debt  age  base
        0 -0.45  0.0   0.5
        1  0.45  0.0   0.5
        """
        from fastcs.export.explanations import explain

        return explain(self, X, label)

    def reasons(
        self, X: Features, top: int = 3, *, label: Hashable | None = None, values: bool = False
    ) -> pd.DataFrame:
        """The columns that push each row most towards the class that ``predict`` gives it.

        A `Policy` explains what ``decide`` gives. The reasons for an action are those for the class
        that is costliest to miss on that row.

        Parameters
        ----------
        X : table
        top : int
            How many to name.
        label : a class, optional
            Name the columns that push towards this class, whatever was decided.
        values : bool
            Add ``value_1``, ``value_2``, ...: the row's cell in each column, or "missing".

        Returns
        -------
        DataFrame
            With the index of ``X`` and the columns ``reason_1``, ``reason_2``, ..., the strongest
            first. A cell is missing where no further column pushes that way.

        Examples
        --------
        >>> from fastcs import CostTreeClassifier
        >>> X = pd.DataFrame({"debt": [0, 9] * 9, "age": 40})
        >>> CostTreeClassifier().fit(X, ["good", "bad"] * 9).reasons(X[:2], top=2, label="bad")
          reason_1 reason_2
        0     None     None
        1     debt     None
        """
        from fastcs.export.explanations import reasons

        return reasons(self, X, top, label, values)

    def plot_explanation(
        self, X: Features, label: Hashable | None = None, *, top: int = 10
    ) -> "Figure":
        """A matplotlib figure of the steps from the base to the score of the one row in ``X``.

        ``label`` is by default the class that its reasons are for. Columns beyond the ``top``
        strongest share one step. A line marks each threshold at which its decision would change.
        """
        from fastcs.report.figures.explanation import plot_explanation

        return plot_explanation(self, X, label, top)

    def _encode(self, X: Features) -> EncodedTable:
        raise NotImplementedError

    def _explained(self, X: Features) -> Ints:
        """The codes of the decisions that reasons are given for."""
        return self._answers(X).predicted(self.cost_table_.without_actions().on(X))

    @property
    def _prices(self) -> Floats | None:
        """What is added to each decision's cost, where a single row is decided."""
        return None

    def _contributions(self, table: EncodedTable, code: int) -> Floats:
        """Rows × (columns + 1), with the base last, for the class of this code."""
        raise NotImplementedError

    @property
    def _score_name(self) -> str:
        return "probability"


class ExplainableClassifier(CostClassifier, Explainable):
    """A learner that can be explained."""
