"""The cost-sensitive decision tree."""

from collections.abc import Hashable
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs
from fastcs.core.errors import SaturationWarning, check_choice, check_number, plain, warn
from fastcs.core.limits import MAX_SUBSET_CATEGORIES, check_limit
from fastcs.core.wording import for_caller
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import DecisionRule, add_shares, decide
from fastcs.kernels.common.shapley import prepare_game
from fastcs.kernels.tree.fitting import NO_COSTS, NO_WEIGHTS
from fastcs.kernels.tree.initialisation import TreeRows, TreeSettings
from fastcs.kernels.tree.pruning import normal_deviate
from fastcs.learners.annotated_tree import AnnotatedTree, one_leaf_per_node
from fastcs.learners.contributions import credit_blending, sum_contributions
from fastcs.learners.explainable import ExplainableClassifier
from fastcs.learners.presorted import column_importances, pruned_trees, source_matrix
from fastcs.learners.stored.fields import LARGEST_WEIGHT, Fields, Record, require
from fastcs.learners.stored.trees import read_tree, tree_record
from fastcs.learners.tree_costs import COST_METHODS, single, tree_costs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CostTreeClassifier(ExplainableClassifier):
    """A decision tree that behaves as C5.0 does, and loses least under given costs.

    Parameters
    ----------
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). ``{"bad": 5}`` prices every error on
        a row that is truly ``bad`` at 5, and the others at 1.
        A price may be a formula over the columns of ``X``, such as ``"0.75 * amount"``.
    actions : list of names, optional
        Decisions that are no class, for ``decide``. ``costs`` prices each for every true class.
    cost_method : {"c5", "instance_weight", "threshold", "none"}
        How costs act: as in C5.0; as class weights; in the decision alone; or not at all.
    subsets : bool
        Group a column's categories into branches, in place of one branch for each.
    min_cases : float
        The weight that at least two branches of a split must hold.
    confidence : float
        Between 0 and 1. A lower value prunes more.
    prune : bool
    categorical_features : list of names, positions or booleans, optional
        Columns to read as categories although they hold numbers, or are part of an array.

    Attributes
    ----------
    classes_ : array
    n_leaves_ : int
        The leaves that hold training rows.
    feature_importances_ : array
        Each column's part of the information that the tree's splits gain.

    References
    ----------
    Quinlan (1993). C4.5: Programs for Machine Learning. Morgan Kaufmann.

    Ting (2002). An instance-weighting method to induce cost-sensitive trees. IEEE Transactions on
    Knowledge and Data Engineering 14(3).

    Examples
    --------
    >>> import pandas as pd
    >>> from fastcs import CostTreeClassifier
    >>> X = pd.DataFrame({"housing": ["own"] * 10 + ["rent"] * 10})
    >>> y = ["good"] * 17 + ["bad"] * 3
    >>> print(CostTreeClassifier().fit(X, y).to_text())
    every row: good (20 rows, 85% right)
    >>> print(CostTreeClassifier(costs={"bad": 5}).fit(X, y).to_text())
    housing = 'own': good (10 rows, 100% right)
    housing = 'rent': bad (10 rows, 30% right)
    """

    def __init__(
        self,
        costs: Costs = None,
        *,
        actions: Actions = None,
        cost_method: str = "c5",
        subsets: bool = False,
        min_cases: float = 2,
        confidence: float = 0.25,
        prune: bool = True,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.costs = costs
        self.actions = actions
        self.cost_method = cost_method
        self.subsets = subsets
        self.min_cases = min_cases
        self.confidence = confidence
        self.prune = prune
        self.categorical_features = categorical_features

    @property
    def n_leaves_(self) -> int:
        check_is_fitted(self)
        return int(np.count_nonzero((self.tree_.column == LEAF) & (self.tree_.size > 0)))

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return column_importances([self.tree_], self.n_features_in_)

    def to_text(self) -> str:
        """The whole tree as indented text, with each leaf's decision and training rows."""
        from fastcs.export.text import tree_text

        return tree_text(self._annotated())

    def to_rules(self) -> pd.DataFrame:
        """One rule for each leaf: conditions, decision, rows_covered and expected_cost (per row).

        A row that lacks a value on its way meets no rule: ``predict`` blends several leaves for it.
        """
        from fastcs.export.rules import tree_rules

        return tree_rules(self._annotated())

    def to_sql(
        self,
        *,
        probabilities: bool = False,
        label: Hashable | None = None,
        dialect: str | None = None,
    ) -> str:
        """One SQL expression over the training table's columns that gives ``decide``'s answer.

        With ``probabilities``, it gives the probability of ``label``, by default ``classes_[1]``.
        ``dialect`` is "sqlite", "duckdb", "postgres" or "mysql"; the default runs on the first two.
        NULLs and unknown categories are treated as ``predict`` treats them.
        """
        from fastcs.export.sql import tree_sql
        from fastcs.export.sql_dialects import writing_for

        with writing_for(dialect):
            return tree_sql(self._annotated(), probabilities, label)

    def plot(self, *, max_depth: int = 4) -> "Figure":
        """A matplotlib figure of the first ``max_depth`` levels, which says what it leaves out."""
        from fastcs.report.figures.tree import plot_tree

        return plot_tree(self._annotated(), max_depth)

    def _check_parameters(self) -> None:
        check_choice("cost_method", self.cost_method, COST_METHODS)
        check_choice("subsets", self.subsets, (False, True))
        check_choice("prune", self.prune, (False, True))
        check_number("min_cases", self.min_cases, 1)
        check_number("confidence", self.confidence, 0, 1)

    @property
    def _fit_uses_costs(self) -> bool:
        return self.cost_method in ("c5", "instance_weight")

    @property
    def _ignores_costs(self) -> bool:
        return self.cost_method == "none"

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        if self.subsets:
            _check_subset_sizes(table)
        costs = tree_costs(self._costs.matrix)
        method = self.cost_method_ = costs.method_in_effect(self.cost_method)
        class_weight = cost_factor = costs.ones
        min_cases = float(self.min_cases)
        if costs.weighs_classes(method):
            class_weight = costs.class_weights(np.bincount(labels, weights, len(self.classes_)))
            if method == "c5":
                cost_factor = class_weight
                min_cases *= min(class_weight.tolist())
        weights = NO_WEIGHTS if weights is None else single(weights * class_weight[labels])
        confidence = float(self.confidence)
        self.tree_ = pruned_trees(table).fit(
            TreeRows(table.rows, labels, weights, class_weight, cost_factor),
            TreeSettings(min_cases, confidence, normal_deviate(confidence), bool(self.prune)),
            bool(self.subsets),
            costs.regrets if method == "c5" else NO_COSTS,
        )
        # What the costs have left in the tree's class weights, for predict_proba to divide out.
        self.distortion_ = class_weight / cost_factor

    def _probabilities(self, table: EncodedTable) -> Floats:
        weighted = np.zeros((len(table), len(self.classes_)))
        add_shares(self.tree_, source_matrix(table), table.rows, True, weighted)
        weighted /= self.distortion_
        weighted /= weighted.sum(axis=1, keepdims=True)
        return weighted

    def _decisions(self, table: EncodedTable, costs: CostTable) -> Ints | None:
        if costs.formula_cells and not self._ignores_costs:
            return None
        return self._by_c50s_rule(table, costs.matrix)

    def _by_c50s_rule(self, table: EncodedTable, costs: Floats) -> Ints:
        return decide(self.tree_, source_matrix(table), table.rows, self._decision_rule(costs))

    def _contributions(self, table: EncodedTable, code: int) -> Floats:
        nodes = self._annotated()
        game = prepare_game(self.tree_, nodes.probabilities[:, code], nodes.class_rows.sum(axis=1))
        parts = sum_contributions([game], table)
        credit_blending(self.tree_, table, self._probabilities(table)[:, code], parts)
        return parts

    def _decision_rule(self, costs: Floats) -> DecisionRule:
        return tree_costs(costs).decision_rule(self.cost_method_, self.tree_)

    def _annotated(self) -> AnnotatedTree:
        """The model itself is asked about each node, so that no export restates how it decides."""
        check_is_fitted(self)
        tree, costs, lookup = self.tree_, self.cost_matrix_, copy(self)
        table = self.cost_table_
        lookup.tree_, nodes = one_leaf_per_node(tree)
        decision, probabilities = lookup._by_c50s_rule(nodes, costs), lookup._probabilities(nodes)
        return AnnotatedTree(
            tree,
            self.schema_,
            self.classes_,
            self._decision_rule(costs),
            decision,
            probabilities,
            self.distortion_,
            expected_cost=(probabilities * costs.T[decision]).sum(axis=1),
            class_rows=np.where(tree.size[:, None] > 0, tree.value / self.distortion_, 0.0),
            row_costs=table
            if table.actions or (table.formula_cells and not self._ignores_costs)
            else None,
            fixed_costs=None if self.cost_table_.varies else costs,
        )

    def _describe(self) -> str:
        return f"a tree of {self.n_leaves_:,} {'leaf' if self.n_leaves_ == 1 else 'leaves'}"

    def _to_record(self) -> Record:
        return Record(
            tree=tree_record(self.tree_), cost_method=self.cost_method_, distortion=self.distortion_
        )

    def _from_record(self, fields: Fields) -> None:
        n_classes, most = len(self.classes_), LARGEST_WEIGHT
        self.tree_ = read_tree(fields.record("tree"), self.schema_, n_classes)
        self.cost_method_ = fields.value("cost_method", str)
        require(self.cost_method_ in COST_METHODS, "'cost_method' is unknown")
        self.distortion_ = fields.floats("distortion", (n_classes,), 1 / most, most)

    def _warn_about_fit(self, table: EncodedTable, labels: Ints) -> None:
        if tree_costs(self.cost_matrix_).is_even or self.cost_method_ == "none":
            return
        if self.cost_table_.varies:  # then the decisions by their mean say nothing
            return
        decisions = self._by_c50s_rule(
            table.take(np.arange(0, len(table), 1 + len(table) // 1000)), self.cost_matrix_
        )
        if np.ptp(decisions) or not np.ptp(labels):
            return
        if not np.ptp(self._by_c50s_rule(table, self.cost_matrix_)):
            warn(
                f"This tree gives every training row the class "
                f"{plain(self.classes_[decisions[0]])!r}: at these costs it found no rows for "
                "which another answer is cheaper. A few wrong labels are enough to cause that. "
                + for_caller(
                    python="Use NoiseAwareClassifier, or check the labels with audit_labels.",
                    command="Use --learner noise_aware, or check the labels with fastcs audit.",
                ),
                SaturationWarning,
            )


def _check_subset_sizes(table: EncodedTable) -> None:
    for column in table.schema.columns:
        if column.kind == "category":
            check_limit(
                f"categories in column {column.name!r}",
                len(column.categories),
                MAX_SUBSET_CATEGORIES,
                "That limit is for subsets=True: turn it off, or merge rare categories.",
            )
