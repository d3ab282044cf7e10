"""What every learner shares: checking and encoding input, and taking the cheapest decision."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastcs.core.costs import Costs, cheapest_decision
from fastcs.core.frames import as_pandas, check_rows, native_order, take_rows
from fastcs.core.labels import Labels, encode_labels, relative_weights
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures, Features, encode, learn_schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.folds import encode_groups
from fastcs.learners.stored.fields import Fields, Record
from fastcs.learners.wrappers import find_renaming, member_costs


class CostClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with costs, over encoded tables.

    A subclass writes ``_check_parameters``, ``_learn`` and ``_probabilities``. Code within fastcs
    that already holds an encoded table, such as a study, skips the checks on users' input: it calls
    ``_check_parameters`` once, then ``_fit_encoded``, ``_probabilities`` and ``_decisions``.

    A learner in `fastcs.registry` also writes ``_describe``, ``_to_record`` and ``_from_record``.
    """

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
    ) -> Self:
        self._check_parameters()
        classes, labels = encode_labels(y)
        table = self._training_table(X)
        weights = None if sample_weight is None else relative_weights(sample_weight, len(labels))
        group_codes = None if groups is None else encode_groups(groups)
        check_rows(X=X, y=y, sample_weight=sample_weight, groups=groups)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            table, labels, weights = self._training_table(X, kept), labels[kept], weights[kept]
            group_codes = None if group_codes is None else group_codes[kept]
        table.source_groups = group_codes
        costs = member_costs(self.costs, classes, self.__dict__.pop("_renaming", None))
        self._fit_encoded(table, labels, classes, costs, weights)
        self._warn_about_fit(table, labels)
        return self

    def predict(self, X: Features) -> Labels:
        """The cheapest decision for each row."""
        table = self._encode(X)
        return self.classes_.take(self._decisions(table, self.cost_matrix_))

    def predict_proba(self, X: Features) -> Floats:
        """Each row's class probabilities, undistorted by costs, in the order of ``classes_``."""
        return self._probabilities(self._encode(X))

    def score(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of ``predict``, as in scikit-learn. `cost_scorer` scores by cost."""
        check_rows(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, native_order(as_pandas(y)), as_pandas(sample_weight)))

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
        costs: Floats,
        weights: Floats | None = None,
    ) -> Self:
        """Fit to checked input: one class code per row, and positive weights of mean 1.

        ``costs`` is a full matrix and stands in for ``self.costs``. A class may have no rows.
        """
        self.schema_ = table.schema
        self.classes_ = classes
        self.cost_matrix_ = costs
        self.__dict__.pop("file_format_", None)  # of an earlier fit
        try:
            self._learn(table, labels, weights)
        except BaseException:
            del self.schema_  # so that an earlier fit's arrays never meet this table's columns
            raise
        return self

    def _training_table(self, X: Features, rows: ArrayLike | None = None) -> EncodedTable:
        """All rows or some. Those left out add no category to the schema."""
        if rows is not None:
            X = take_rows(as_pandas(X), rows)
        return EncodedTable(*learn_schema(X, self.categorical_features))

    def _encode(self, X: Features) -> EncodedTable:
        if not self.__sklearn_is_fitted__():  # first, since the full check is slow for one row
            check_is_fitted(self)
        return EncodedTable(self.schema_, encode(X, self.schema_, type(self).__name__))

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        raise NotImplementedError

    def _probabilities(self, table: EncodedTable) -> Floats:
        raise NotImplementedError

    def _decisions(self, table: EncodedTable, costs: Floats) -> Ints:
        """Class codes. ``costs`` may differ from the fit's unless ``_fit_uses_costs``."""
        return cheapest_decision(self._probabilities(table), costs)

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
        """What a fit learned, beyond ``classes_``, ``schema_`` and ``cost_matrix_``."""
        raise NotImplementedError

    def _from_record(self, fields: Fields) -> None:
        """Check and take back what ``_to_record`` gave. Those three attributes are set already."""
        raise NotImplementedError

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        if renaming := find_renaming(vars(self).get("_renaming")):
            copy._renaming = renaming  # until its fit
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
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
