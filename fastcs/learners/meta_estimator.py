"""A learner around the user's ``estimator``: which table that gets, and how it is read back."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from fastcs.core.labels import Labels
from fastcs.data.schema import Features
from fastcs.learners.adapter import AdaptedClassifier, RawTable, needs_user_rows
from fastcs.learners.base import CostClassifier
from fastcs.learners.parameters import parameters_named
from fastcs.learners.stored.fields import Fields, require


class MetaEstimator(CostClassifier):
    """Its tables are encoded, or raw where ``estimator`` reads columns its own way."""

    estimator: Any

    @property
    def _needs_user_rows(self) -> bool:
        return needs_user_rows(self.estimator)

    def _training_table(self, X: Features, rows: Any = None) -> Any:
        if not self._needs_user_rows:
            return super()._training_table(X, rows)
        return RawTable(X) if rows is None else RawTable(X).take(rows)

    def _encode(self, X: Features) -> Any:
        if not self._needs_user_rows:
            return super()._encode(X)
        check_is_fitted(self)
        return RawTable(X).matching(self.schema_, type(self).__name__)

    def _read_wrapped(self, fields: Fields, classes: Labels) -> AdaptedClassifier:
        inner = fields.anything("wrapped")
        is_fitted = isinstance(inner, CostClassifier) and inner.__sklearn_is_fitted__()
        require(is_fitted, "the wrapped learner is not fitted")
        require(
            inner.classes_.tolist() == classes.tolist(), "the wrapped learner has other classes"
        )
        # Unless it encodes the user's rows itself, its kernels are given this model's table.
        require(
            self._needs_user_rows or (inner.schema_ == self.schema_ and not needs_user_rows(inner)),
            "the wrapped learner has other columns",
        )
        return AdaptedClassifier(inner, classes)


def has_costs(estimator: Any) -> bool:
    return any(costs is not None for costs in parameters_named("costs", estimator).values())
