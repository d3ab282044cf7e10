"""Any scikit-learn classifier behind fastcs's own interface: tables and class codes in and out.

An `EncodedTable` reaches a fastcs learner as it is, and any other as one-hot, imputed and scaled
inputs. A `RawTable` reaches either untouched. `needs_user_rows` chooses which.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fastcs.core.cost_table import equal_costs
from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_narwhals, as_pandas, count_rows, from_records, take_rows
from fastcs.core.labels import Labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, learn_scaling, one_hot
from fastcs.data.schema import Column, Features, Schema, column_positions, named_columns
from fastcs.data.selection import Selection, learn_selection, select
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.answers import LearnerAnswers
from fastcs.learners.base import CostClassifier, takes_encoded_tables
from fastcs.learners.parameters import fresh_copy, is_estimator, parameters_named


class RawTable:
    """Features that fastcs does not encode, which give out their rows as an EncodedTable does."""

    def __init__(
        self, X: Features, groups: Ints | None = None, checked: Ints | None = None
    ) -> None:
        self.groups, self.checked = groups, checked
        if issparse(X):
            X = X.tocsr()
        # scikit-learn reads polars, for which a pipeline may be written, but not all of Arrow.
        self.X = as_pandas(X) if isinstance(X, pa.Table | pa.RecordBatch) else from_records(X)

    def __len__(self) -> int:
        return count_rows(self.X)

    def knowing(self, groups: Ints | None, checked: Ints | None) -> "RawTable":
        return RawTable(self.X, groups, checked)

    def take(self, rows: Any) -> "RawTable":
        return RawTable(take_rows(self.X, rows))

    @property
    def schema(self) -> Schema:
        """The columns' names alone; a list of texts is one column."""
        if hasattr(self.X, "columns"):
            return Schema(tuple(Column(str(name)) for name in self.X.columns), named=True)
        shape = self.X.shape if hasattr(self.X, "shape") else (0, *np.shape(self.X[:1])[1:])
        return Schema(tuple(Column(f"x{i}") for i in range((*shape, 1)[1])), named=False)

    def matching(self, schema: Schema, owner: str) -> "RawTable":
        """With the columns of the training table, where both have names."""
        if not (schema.named and hasattr(self.X, "columns")):
            return self
        if isinstance(self.X, pd.DataFrame):
            return RawTable(named_columns(self.X, schema, owner).copy(deep=False))
        positions = column_positions(self.schema.names, schema, owner)
        return RawTable(as_narwhals(self.X)[:, positions].to_native())


class AdaptedClassifier(NamedTuple):
    """A fitted model. It takes the sort of table that it was fitted to."""

    model: Any
    classes: Labels  # all that the caller knows; the model may have met fewer
    encoding: tuple[Selection, Scaling] | None = None
    learned: Any = None  # those it met, for a model without ``classes_``
    knows_codes: bool = False  # whether it was given 0, 1, … in place of the ``learned`` labels

    def probabilities(self, table: EncodedTable | RawTable) -> Floats:
        if self.encoding is None and isinstance(table, EncodedTable):
            return self.model._probabilities(table)
        probabilities = np.zeros((len(table), len(self.classes)))
        if len(table):
            met = np.arange(len(self.learned)) if self.knows_codes else self.learned
            learned = self._codes(getattr(self.model, "classes_", met))
            probabilities[:, learned] = self.model.predict_proba(_inputs(table, self.encoding))
        if not np.isfinite(probabilities).all():
            raise InputError(f"predict_proba of {type(self.model).__name__} gave NaN or infinity.")
        return probabilities

    def predictions(self, table: EncodedTable | RawTable) -> Ints:
        """The model's own ``predict``, as class codes."""
        if self.encoding is None and isinstance(table, EncodedTable):
            return LearnerAnswers(self.model, table).predicted(self.model.cost_table_)
        codes = self._codes(self.model.predict(_inputs(table, self.encoding)))
        if len(codes) != len(table):
            raise ValueError(f"predict gave {len(codes):,} labels for {len(table):,} rows.")
        return codes

    def _codes(self, labels: Any) -> Ints:
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}
        labels = np.ravel(labels)
        if self.knows_codes:
            labels = self.learned[labels.astype(np.intp)]
        if self.classes.dtype.kind in "mM":  # a date's Python value depends on its unit
            labels = labels.astype(self.classes.dtype)
        try:
            return np.array([code_of[label] for label in labels.tolist()], np.int32)
        except KeyError as error:
            known = listing(self.classes)
            raise ValueError(f"The learner gave {error}, which is not in {known}.") from None


def fit_adapted(
    model: Any,
    table: EncodedTable | RawTable,
    labels: Ints,
    classes: Labels,
    weights: Floats | None = None,
    *,
    groups: Ints | None = None,
    checked: Any = None,
    numbered: bool = False,
) -> AdaptedClassifier:
    """Fit ``model``. A fastcs learner on an encoded table is fitted without costs.

    Any other gets ``groups`` and ``checked`` if it takes them. It gets the user's own labels, which
    its parameters may name. If it refuses them, as XGBoost does, a clone gets 0, 1, … instead.
    If ``numbered``, they come as a Series, by whose index a scorer can tell the rows apart.
    """
    encoding = None
    if isinstance(table, EncodedTable):
        if isinstance(model, CostClassifier):
            model._fit_encoded(table, labels, classes, equal_costs(classes), weights)
            return AdaptedClassifier(model, classes)
        selection = learn_selection(table)
        encoding = selection, learn_scaling(select(table, selection), weights)
    X, (met, codes) = _inputs(table, encoding), np.unique(labels, return_inverse=True)
    known = {"groups": groups, "checked": checked, "sample_weight": weights}
    column = pd.Series if numbered else np.asarray
    try:
        _fit(model, X, column(classes[labels]), known)
    except (TypeError, ValueError) as refusal:
        if isinstance(refusal, InputError) or not _may_want_codes(model, classes[met], checked):
            raise
        try:
            _fit(model := fresh_copy(model), X, column(codes), known)
        except Exception:
            raise refusal from None
        return AdaptedClassifier(model, classes, encoding, classes[met], knows_codes=True)
    return AdaptedClassifier(model, classes, encoding, classes[met])


def needs_user_rows(estimator: Any, *, in_study: bool = False) -> bool:
    """Whether one-hot, scaled inputs would take away what the estimator needs.

    A study gives them to a plain Pipeline and to a learner for counts all the same, so that all
    learners can be compared on any table.
    """
    if isinstance(estimator, CostClassifier):
        return not takes_encoded_tables(estimator)
    if not hasattr(estimator, "get_params"):
        return False
    kinds = {"ColumnTransformer", "FrozenEstimator", "Decider"}
    parts = [estimator, *estimator.get_params().values()]
    marks = parameters_named("categorical_features", estimator).values()
    if any(is_one_of(kinds, part) for part in parts):
        return True
    if any(not isinstance(mark, str | None) for mark in marks):
        return True
    return not in_study and (
        any(isinstance(part, Pipeline) for part in parts)
        or (hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.positive_only)
    )


def has_own_threshold(estimator: Any) -> bool:
    """Whether its ``predict`` ends in one, which its ``predict_proba`` knows nothing of."""
    if isinstance(estimator, Pipeline):
        return has_own_threshold(estimator[-1])
    if is_one_of({"FixedThresholdClassifier", "TunedThresholdClassifierCV"}, estimator):
        return True
    is_wrapper = is_search(estimator) or is_one_of({"FrozenEstimator"}, estimator)
    return is_wrapper and has_own_threshold(estimator.estimator)


def is_one_of(class_names: set[str], estimator: Any) -> bool:
    """By name, since importing these classes would lengthen the start of every study."""
    return any(maker.__name__ in class_names for maker in type(estimator).__mro__)


def _may_want_codes(model: Any, labels: Labels, checked: Any) -> bool:
    """Not where codes could change what a parameter means, nor if all of it is scikit-learn's."""
    parameters = model.get_params()
    packages = {
        type(part).__module__.partition(".")[0]
        for part in (model, *parameters.values())
        if is_estimator(part)
    }
    names_labels = (checked is not None and fit_keyword(model, "checked")) or any(
        key.endswith(("class_weight", "pos_label", "costs")) and not isinstance(value, str | None)
        for key, value in parameters.items()
    )
    are_codes = labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))
    return bool(packages - {"sklearn", "fastcs"}) and not (names_labels or are_codes)


def _inputs(table: Any, encoding: tuple[Selection, Scaling] | None) -> Features:
    if encoding is None:
        return table.X
    inputs = one_hot(select(table, encoding[0]), encoding[1])
    return inputs if inputs.shape[1] else np.zeros((len(table), 1))


def _fit(model: Any, X: Features, y: Any, known: dict[str, Any]) -> None:
    weights, groups = known["sample_weight"], known["groups"]
    extras = {} if weights is None else {_route(model, "sample_weight")[0]: weights}
    for name in ("groups", "checked"):
        if known[name] is not None and (keyword := fit_keyword(model, name)):
            extras[keyword] = known[name]
    keyword, search = _route(model, "groups")
    if groups is not None and keyword not in extras and _splits_by_groups(search):
        search.cv = list(search.cv.split(X, y, groups))  # it takes groups only under routing
    try:
        model.fit(X, y, **extras)
    except (TypeError, ValueError) as error:
        # A wrapper finds out only now that something within it takes none.
        if weights is None or not re.search("sample.weight", str(error)):
            raise
        raise InputError(
            f"{type(model).__name__} takes no sample_weight as it is. Change it, or fit without "
            f"weights. It says: {error}"
        ) from error


def fit_keyword(model: Any, name: str) -> str | None:
    """The keyword by which ``model.fit`` takes "groups" or "checked", or None if it does not."""
    keyword, receiver = _route(model, name)
    if has_fit_parameter(receiver, name):
        return keyword
    if get_config()["enable_metadata_routing"]:
        return keyword if get_routing_for_object(model).consumes("fit", [name]) else None
    passes_on = is_one_of({"BaseSearchCV"}, receiver) and _splits_by_groups(receiver)
    return keyword if name == "groups" and passes_on else None


def _splits_by_groups(model: Any) -> bool:
    """Whether it has a ``cv`` that may need groups. scikit-learn's other splitters warn of them."""
    cv = getattr(model, "cv", None)
    if not hasattr(cv, "get_n_splits"):
        return False
    is_sklearns = type(cv).__module__.startswith("sklearn.")
    return not is_sklearns or bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _route(model: Any, name: str) -> tuple[str, Any]:
    """The keyword of ``fit`` for a per-row argument, and the part of ``model`` that it reaches.

    Under metadata routing, scikit-learn itself takes it to the parts that ask for it.
    """
    if not get_config()["enable_metadata_routing"]:
        if isinstance(model, Pipeline):
            step, last = model.steps[-1]
            keyword, receiver = _route(last, name)
            return f"{step}__{keyword}", receiver
        if is_search(model) and name != "groups":  # which it keeps for its splitter
            return _route(model.estimator, name)
    return name, model


def is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "estimator")
