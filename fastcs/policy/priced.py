"""The half of a `Policy` that faces its estimator: its fit, its input, its classes and costs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from fastcs.cleaning.clean_booster import as_booster
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs, cost_table
from fastcs.core.errors import InputError, about, listing
from fastcs.core.frames import as_pandas, check_rows, column_names, without_columns
from fastcs.core.labels import Labels, encode_labels
from fastcs.core.metrics import final_decider
from fastcs.data.encoded import EncodedTable
from fastcs.data.row_codes import encode_checked
from fastcs.data.schema import Column, Features, Schema
from fastcs.kernels.common.arrays import Floats
from fastcs.learners.adapter import AdaptedClassifier, RawTable, fit_adapted, fit_keyword
from fastcs.learners.base import CostClassifier
from fastcs.learners.decider import Decider
from fastcs.learners.explainable import Explainable
from fastcs.learners.parameters import check_classifier, fresh_copy
from fastcs.learners.wrappers import member_costs
from fastcs.policy.scores import Scores


class _Pricing(NamedTuple):
    """A cost table, with what it was made from: a user may change any of that."""

    sources: tuple[Any, ...]
    cells: Any  # a copy of costs that are a dict
    table: CostTable

    def is_current(self, sources: tuple[Any, ...], costs: Costs) -> bool:
        are_same = all(old is new for old, new in zip(self.sources, sources, strict=True))
        return are_same and (self.cells is None or self.cells == costs)


class PricedEstimator(Decider):
    estimator: Any
    costs: Costs
    actions: Actions
    cost_only: Any
    _pricing: _Pricing | None = None
    _adapted: AdaptedClassifier | None = None  # after a fit

    @property
    def classes_(self) -> Labels:
        return self.cost_table_.classes

    @property
    def cost_table_(self) -> CostTable:
        """The costs that decide, with their formulas and actions."""
        model = self._model
        decider = final_decider(model) if self.costs is None and not self.actions else None
        if decider is not None:
            return decider.cost_table_
        # A fastcs learner keeps one schema for each fit, which is quicker to ask for than classes.
        fit = vars(model).get("schema_") if isinstance(model, CostClassifier) else None
        sources, pricing = (model, fit, self.costs, self.actions), self._pricing
        is_current = pricing is not None and pricing.is_current(sources, self.costs)
        if pricing is None or not (is_current and fit is not None):
            classes = self._fitted_classes()
            if pricing is None or not is_current or list(classes) != list(pricing.table.classes):
                pricing = self._keep_costs(cost_table(self.costs, classes, self.actions))
        return pricing.table

    @property
    def schema_(self) -> Schema:
        """The columns that a fastcs learner or `Scores` reads, then those that only costs do."""
        own = self._model.schema_
        more = [Column(name) for name in self.cost_table_.columns if name not in own.names]
        return Schema((*own.columns, *more), own.named)

    @property
    def _model(self) -> Any:
        return self.estimator if self._adapted is None else self._adapted.model

    def _keep_costs(self, table: CostTable) -> _Pricing:
        fit = vars(self._model).get("schema_") if isinstance(self._model, CostClassifier) else None
        cells = dict(self.costs) if type(self.costs) is dict else None
        self._pricing = _Pricing((self._model, fit, self.costs, self.actions), cells, table)
        return self._pricing

    def _fitted_classes(self) -> Labels:
        if self._adapted is not None:
            return self._adapted.classes
        self._check_estimator()
        classes = getattr(self.estimator, "classes_", None)
        if classes is None or not len(classes):
            raise NotFittedError(
                f"This Policy's {type(self.estimator).__name__} is not fitted yet. Call fit on the "
                "Policy, or give it a fitted estimator."
            )
        return encode_labels(np.asarray(classes), "the estimator's classes_")[0]

    def _check_estimator(self) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"A Policy needs a classifier with predict_proba, which "
                f"{type(self.estimator).__name__} lacks. CalibratedClassifierCV adds that method, "
                "and Scores takes probabilities from columns."
            )

    def _check_parameters(self) -> None:
        self._check_estimator()
        with about("estimator"):
            check_classifier(self.estimator, "predict_proba")
        self._cost_only()

    def _cost_only(self) -> list[str]:
        names = [self.cost_only] if isinstance(self.cost_only, str) else self.cost_only
        if names is not None and np.ndim(np.array(names, object)) != 1:
            raise InputError(f"cost_only must be a list of column names, not {names!r}.")
        return [] if names is None else list(map(str, names))

    def _fit_estimator(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: Any,
        checked: ArrayLike | None,
    ) -> None:
        self._check_parameters()
        classes, labels = encode_labels(y)
        check_rows(X=X, y=y, sample_weight=sample_weight, groups=groups, checked=checked)
        names, hidden = column_names(X), self._cost_only()
        if absent := [name for name in hidden if name not in (names or ())]:
            has = f"X has {listing(names, 30)}" if names else "X has no column names"
            raise InputError(f"cost_only names the column {listing(absent)}, but {has}.")
        model = fresh_copy(self.estimator)
        if isinstance(model, Scores):
            adapted = AdaptedClassifier(model.fit(X, y), model.classes_)
        else:
            if checked is not None and not fit_keyword(model, "checked"):
                truth = encode_checked(checked, classes, labels)
                labels = np.where(truth < 0, labels, truth)
            table = RawTable(without_columns(X, hidden) if hidden else X)
            weights = as_pandas(sample_weight)
            adapted = fit_adapted(
                model, table, labels, classes, weights, groups=groups, checked=checked
            )
        costs = member_costs(self.costs, adapted.classes, self.actions, None)
        costs.on(X)  # a formula that fails is better found now
        self._adapted, self.estimator_ = adapted, adapted.model
        self._keep_costs(costs)
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.n_features_in_, self.feature_names_in_ = len(names), np.array(names, object)
        elif hasattr(adapted.model, "n_features_in_"):
            self.n_features_in_ = adapted.model.n_features_in_

    def _features(self, X: Features) -> Features:
        """What the estimator is given."""
        model = self._model
        if self.cost_only is None or isinstance(model, Scores):
            return X
        hidden = self._cost_only()
        is_learner = isinstance(model, CostClassifier)
        seen = model.schema_.names if is_learner else getattr(model, "feature_names_in_", ())
        if learned := [name for name in hidden if name in seen]:
            raise InputError(
                f"cost_only names {listing(learned)}, but the estimator has learned from that "
                "column. Fit it without, or take the column out of cost_only."
            )
        # A fastcs learner picks its columns by name.
        return X if is_learner and model.schema_.named else without_columns(X, hidden)

    def _estimated(self, X: Features) -> Floats:
        """The estimator's own probabilities."""
        model, classes = self._model, self.classes_
        if isinstance(model, Decider | Scores):
            return model.predict_proba(self._features(X))
        adapted = self._adapted or AdaptedClassifier(model, classes)
        return adapted.probabilities(RawTable(self._features(X)))

    def _explainable(self) -> Any:
        self.cost_table_  # noqa: B018 (it checks that the estimator is fitted)
        if not isinstance(learner := as_booster(self._model), Explainable):
            raise InputError(
                f"A Policy around {type(learner).__name__} cannot be explained. That takes "
                "fastcs's booster, tree or forest, or a NoiseAwareClassifier around the booster."
            )
        return learner

    def _encode(self, X: Features) -> EncodedTable:
        return self._explainable()._encode(self._features(X))

    @property
    def _score_name(self) -> str:
        return self._explainable()._score_name

    def __sklearn_is_fitted__(self) -> bool:
        classes = getattr(self._model, "classes_", None)
        return self._adapted is not None or (classes is not None and len(classes) > 0)

    def __sklearn_tags__(self) -> Tags:
        tags: Any = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags
