"""What every learner shares: checking and encoding input, and taking the cheapest decision."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs, cost_table
from fastcs.core.errors import InputError
from fastcs.core.formula_values import check_amounts
from fastcs.core.frames import as_pandas, check_rows, take_rows
from fastcs.core.labels import Labels, encode_labels, relative_weights
from fastcs.data.encoded import EncodedTable
from fastcs.data.row_codes import encode_checked, encode_groups
from fastcs.data.schema import CategoricalFeatures, Features, encode, learn_schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.answers import LearnerAnswers
from fastcs.learners.decider import Decider
from fastcs.learners.stored.fields import Fields, Record
from fastcs.learners.wrappers import member_costs, pipeline_inputs, renaming_for_clone


class CostClassifier(Decider):
    """A classifier with costs, over encoded tables.

    A subclass writes ``_check_parameters``, ``_learn`` and ``_probabilities``. Code within fastcs
    that already holds an encoded table, such as a study, skips the checks on users' input: it calls
    ``_check_parameters`` once, then ``_fit_encoded``, and asks `LearnerAnswers`.

    A learner in `fastcs.registry` also writes ``_describe``, ``_to_record`` and ``_from_record``.
    """

    actions: Actions = None  # a subclass need not take it
    costs: Costs
    categorical_features: CategoricalFeatures
    file_format_: dict[str, Any]  # how the training file was read, after the command ``fastcs fit``

    def fit(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the table ``X`` and its labels ``y``.

        ``sample_weight`` is relative: its unit changes nothing, and a row of weight 0 is dropped.
        """
        return self._fit_user_rows(X, y, sample_weight)

    def _fit_user_rows(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None = None,
        checked: ArrayLike | None = None,
    ) -> Self:
        self._check_parameters()
        classes, labels = encode_labels(y)
        table = self._training_table(X)
        weights = None if sample_weight is None else relative_weights(sample_weight, len(labels))
        check_rows(X=X, y=y, sample_weight=sample_weight, groups=groups, checked=checked)
        known = [
            None if groups is None else encode_groups(groups),
            None if checked is None else encode_checked(checked, classes, labels),
        ]
        kept = None
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            table, labels, weights = self._training_table(X, kept), labels[kept], weights[kept]
            known = [None if codes is None else codes[kept] for codes in known]
        table = table.knowing(*known)
        self._fit_encoded(table, labels, classes, self._training_costs(X, classes, kept), weights)
        self._warn_about_fit(table, labels)
        return self

    @property
    def cost_table_(self) -> CostTable:
        """The costs that decide, with their formulas and actions."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self.costs is not self._priced[0] or self.actions is not self._priced[1]:
            self._follow_changed_costs()
        return self._costs

    @property
    def cost_matrix_(self) -> Floats:
        """True × predicted class. A formula's cell has its mean over the training rows."""
        return self.cost_table_.matrix

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> Labels:
        if not self.schema_.named:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns.")
        return np.array(self.schema_.names, dtype=object)

    def _fit_encoded(
        self,
        table: EncodedTable,
        labels: Ints,
        classes: Labels,
        costs: CostTable,
        weights: Floats | None = None,
    ) -> Self:
        """Fit to checked input: one class code per row, and positive weights of mean 1.

        ``costs`` stand in for ``self.costs`` and ``self.actions``. A class may have no rows.
        """
        self.schema_ = table.schema
        self.classes_ = classes
        self._keep_costs(costs.as_learned(labels, weights))
        self.__dict__.pop("file_format_", None)  # of an earlier fit
        try:
            if self._costs.varies:
                self._learn_by_row_costs(table, labels, weights, costs)
            else:
                self._learn(table, labels, weights)
        except BaseException:
            del self.schema_  # so that an earlier fit's arrays never meet this table's columns
            raise
        return self

    def _keep_costs(self, costs: CostTable) -> None:
        self._costs, self._priced = costs, (self.costs, self.actions)

    def _follow_changed_costs(self) -> None:
        """After ``set_params``, the costs that the model shows must be those that decide."""
        old, new = self._costs, cost_table(self.costs, self.classes_, self.actions)
        if new.equals(old):
            new = old
        elif self._fit_uses_costs:
            raise InputError(
                f"This {type(self).__name__} has learned from other costs than it has now. Fit it "
                "again, or give it its earlier costs back."
            )
        elif new.formula_cells:
            new = replace(new, training_mean=old.matrix, varies=True)
        self._keep_costs(new)

    def _training_table(self, X: Features, rows: ArrayLike | None = None) -> EncodedTable:
        """All rows or some. Those left out add no category to the schema."""
        if rows is not None:
            X = take_rows(as_pandas(X), rows)
        return EncodedTable(*learn_schema(X, self.categorical_features))

    def _training_costs(self, X: Features, classes: Labels, rows: ArrayLike | None) -> CostTable:
        renaming = self.__dict__.pop("_renaming", None)
        costs = member_costs(self.costs, classes, self.actions, renaming)
        if costs.formula_cells:
            check_amounts(costs.formulas, X, pipeline_inputs())
        return costs.on(X, rows)

    def _encode(self, X: Features) -> EncodedTable:
        if not self.__sklearn_is_fitted__():  # first, since the full check is slow for one row
            check_is_fitted(self)
        return EncodedTable(self.schema_, encode(X, self.schema_, type(self).__name__))

    def _answers(self, X: Features) -> LearnerAnswers:
        return LearnerAnswers(self, self._encode(X))

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        raise NotImplementedError

    def _learn_by_row_costs(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, costs: CostTable
    ) -> None:
        """For a method that can take each row's own costs, and not only their mean."""
        self._learn(table, labels, weights)

    def _probabilities(self, table: EncodedTable) -> Floats:
        raise NotImplementedError

    def _decisions(self, table: EncodedTable, costs: CostTable) -> Ints | None:
        """Class codes by a published method's own rule, or None for the cheapest decision.

        ``costs`` have no actions, and may differ from the fit's unless ``_fit_uses_costs``.
        """
        return None

    def _cost_free(self, probabilities: Floats, costs: CostTable) -> Floats:
        """For a method whose probabilities hold the costs already, which may not count twice."""
        return probabilities

    @property
    def _ignores_costs(self) -> bool:
        """True for a baseline whose predictions no costs change."""
        return False

    @property
    def _fit_uses_costs(self) -> bool:
        """False where costs act in the decision alone, so that one fit serves every matrix."""
        return False

    @property
    def _needs_user_rows(self) -> bool:
        """True where it hands the table on to an estimator that reads columns its own way."""
        return False

    def _warn_about_fit(self, table: EncodedTable, labels: Ints) -> None:
        """Warn a caller of ``fit``. Studies skip this: they would warn thousands of times."""

    def _describe(self) -> str:
        """The fitted model in a few words, such as "a tree of 7 leaves"."""
        raise NotImplementedError

    def _to_record(self) -> Record:
        """What a fit learned, beyond ``classes_``, ``schema_`` and its costs."""
        raise NotImplementedError

    def _from_record(self, fields: Fields) -> None:
        """Check and take back what ``_to_record`` gave. Those three attributes are set already."""
        raise NotImplementedError

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        if renaming := renaming_for_clone(self, vars(self).get("_renaming")):
            copy._renaming = renaming  # until its fit
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


def takes_encoded_tables(estimator: Any) -> bool:
    """Not if it reads columns its own way, or is a user's subclass with its own public methods."""
    return (
        isinstance(estimator, CostClassifier)
        and getattr(estimator, "categorical_features", None) is None
        and not estimator._needs_user_rows
        and all(
            getattr(type(estimator), method).__module__.startswith("fastcs.")
            for method in ("fit", "predict")
        )
    )
