"""The cost-sensitive random forest."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastcs.core.costs import Actions, Costs
from fastcs.core.errors import InputError, check_choice, check_number
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.shapley import prepare_game
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.kernels.common.threads import in_threads
from fastcs.kernels.common.tree_list import TreeList, add_leaf_shares
from fastcs.kernels.forest.fitting import RandomTrees
from fastcs.learners.contributions import sum_contributions
from fastcs.learners.explainable import ExplainableClassifier
from fastcs.learners.presorted import column_importances, sorted_columns, source_matrix
from fastcs.learners.stored.fields import Fields, Record
from fastcs.learners.stored.trees import MAX_TREES, read_sparse_trees, tree_record
from fastcs.learners.tree_costs import single

Result = TypeVar("Result")

_ROWS_PER_THREAD = 500  # fewer are not worth a thread


class CostForestClassifier(ExplainableClassifier):
    """Bagged, randomised trees, and the cheapest decision on their mean probabilities.

    Parameters
    ----------
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). Costs act in the decision alone.
        A price may be a formula over the columns of ``X``, such as ``"0.75 * amount"``.
    actions : list of names, optional
        Decisions that are no class, for ``decide``. ``costs`` prices each for every true class.
    n_estimators : int
        The number of trees.
    max_features : "sqrt", "log2", int, float or None
        How many varying columns a node chooses among: a count, a share, or with None all.
    min_cases : float
        The least weight of a leaf.
    n_jobs : int, optional
        Threads; -1 for all cores. It changes no result.
    random_state : int, RandomState or None
    categorical_features : list of names, positions or booleans, optional
        Columns to read as categories although they hold numbers, or are part of an array.

    Attributes
    ----------
    classes_ : array
    oob_proba_ : array of rows × classes
        Each training row's probabilities from the trees that did not see it. A row that all trees
        saw gets the class shares. Rows of weight 0 are left out.
    feature_importances_ : array
        Each column's part of the information that the trees' splits gain.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45(1).

    Examples
    --------
    >>> from fastcs import CostForestClassifier
    >>> X, y = [[0]] * 10 + [[1]] * 10, ["good"] * 17 + ["bad"] * 3
    >>> forest = CostForestClassifier(costs={"bad": 5}, random_state=0).fit(X, y)
    >>> forest.predict_proba([[1]]).round(1).tolist()
    [[0.3, 0.7]]
    >>> forest.predict([[0], [1]]).tolist()
    ['good', 'bad']
    """

    def __init__(
        self,
        costs: Costs = None,
        *,
        actions: Actions = None,
        n_estimators: int = 100,
        max_features: str | float | None = "sqrt",
        min_cases: float = 1,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.costs = costs
        self.actions = actions
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_cases = min_cases
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.categorical_features = categorical_features

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return column_importances(self.trees_, self.n_features_in_)

    def _check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, MAX_TREES, whole=True)
        check_number("min_cases", self.min_cases, 1)
        if isinstance(self.max_features, str):
            check_choice("max_features", self.max_features, ("sqrt", "log2"))
        elif isinstance(self.max_features, int | np.integer):
            check_number("max_features", self.max_features, 1, whole=True)
        elif self.max_features is not None:
            check_number("max_features, as a share,", self.max_features, 0, 1)
        if self.n_jobs is not None and not (isinstance(self.n_jobs, int) and self.n_jobs):
            raise InputError(f"n_jobs must be a number of threads or -1, not {self.n_jobs!r}.")

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        columns, n_classes = sorted_columns(table), len(self.classes_)
        max_features = self._columns_per_node(len(table.schema.columns))
        seeds = check_random_state(self.random_state).randint(
            2**63 - 1, size=self.n_estimators, dtype=np.int64
        )
        if weights is not None:  # float32 rounds away what the weights' unit left in them
            weights = single(weights)

        def grow(part: slice) -> tuple[list[SparseTree], Floats]:
            grower = RandomTrees(
                columns,
                table.rows,
                labels,
                weights,
                n_classes=n_classes,
                min_cases=float(self.min_cases),
                max_features=max_features,
            )
            return [grower.fit(seed) for seed in seeds[part].tolist()], grower.votes

        parts = self._in_threads(grow, self.n_estimators, 1)
        self.trees_ = TreeList(tree for trees, _ in parts for tree in trees)
        votes = reduce(iadd, (votes for _, votes in parts))
        votes[~votes.any(axis=1)] = np.bincount(labels, weights, n_classes)
        self.oob_proba_ = np.divide(votes, votes.sum(axis=1, keepdims=True), out=votes)

    def _probabilities(self, table: EncodedTable) -> Floats:
        matrix, sums = source_matrix(table), np.zeros((len(table), len(self.classes_)))

        # Threads share out rows, not trees, so that each row's sum has one order.
        def add_trees(part: slice) -> None:
            add_leaf_shares(self.trees_, matrix, table.rows[part], False, sums[part])

        self._in_threads(add_trees, len(table), _ROWS_PER_THREAD)
        return sums / len(self.trees_)

    def _contributions(self, table: EncodedTable, code: int) -> Floats:
        n_trees = len(self.trees_)
        games = (prepare_game(t, t.leaf_shares(code) / n_trees, t.size) for t in self.trees_)
        return sum_contributions(games, table, n_jobs=self.n_jobs)

    def _describe(self) -> str:
        return f"a forest of {self.n_estimators:,} trees"

    def _to_record(self) -> Record:
        return Record(trees=list(map(tree_record, self.trees_)), oob_proba=self.oob_proba_)

    def _from_record(self, fields: Fields) -> None:
        self.trees_ = read_sparse_trees(fields, "trees", self.schema_, len(self.classes_))
        self.oob_proba_ = fields.floats("oob_proba", (None, len(self.classes_)), 0, 1)

    def _columns_per_node(self, n_columns: int) -> int:
        if isinstance(self.max_features, int | np.integer):
            return min(int(self.max_features), n_columns)
        if isinstance(self.max_features, str):
            return max(1, int({"sqrt": np.sqrt, "log2": np.log2}[self.max_features](n_columns)))
        return max(1, int(n_columns * (1 if self.max_features is None else self.max_features)))

    def _in_threads(self, work: Callable[[slice], Result], count: int, least: int) -> list[Result]:
        """``work`` on equal parts of ``range(count)``, each of ``least`` items or more."""
        n_parts = min(effective_n_jobs(self.n_jobs or 1), count // least)
        if n_parts <= 1:
            return [work(slice(0, count))]
        parts = [slice(i * count // n_parts, (i + 1) * count // n_parts) for i in range(n_parts)]
        return in_threads(work, parts, n_parts)
