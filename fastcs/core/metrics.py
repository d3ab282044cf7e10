"""The cost of predictions: for users, for scikit-learn's searches, and in bulk for studies."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import column_or_1d

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Costs, cost_table, is_alike, named_labels, priced_actions, regrets
from fastcs.core.decisions import ROUNDING, Capacity, capacity_limits, constant_choices
from fastcs.core.errors import InputError, listing, warn
from fastcs.core.frames import as_pandas, check_rows, labelled_matrix
from fastcs.core.labels import Labels, encode_labels, relative_weights
from fastcs.core.noise import NoiseRates, noise_matrix
from fastcs.kernels.common.arrays import Floats, Ints


def average_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: Costs,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    noise_rates: "NoiseRates | None" = None,
    *,
    X: Any = None,
) -> float:
    """The mean cost per row of the decisions ``y_pred``.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The labels, and the classes or actions that were decided for the same rows.
    costs : dict, DataFrame, square array or None
        Read as (true, predicted). It may name classes that these rows happen to lack. A decision
        that it prices for every true class, and that is none itself, is an action.
    labels : array-like, optional
        All classes, in the order in which plain arrays of ``costs`` and ``noise_rates`` have
        them. The default is sorted order.
    sample_weight : array-like of shape (n_samples,), optional
        Relative weights of the rows.
    noise_rates : DataFrame or square array, optional
        How often each true class is observed as each class in ``y_true``. The result is then an
        unbiased estimate of the cost on the true labels, provided that flips do not depend on the
        features. It varies more than the plain cost, and can be negative on few rows.
    X : table, optional
        The same rows' columns, for costs that are formulas.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastcs import average_cost
    >>> y_true, y_pred = ["bad", "good", "good", "good"], ["good", "bad", "good", "good"]
    >>> average_cost(y_true, y_pred, {"bad": 5})
    1.5
    """
    return _scoring(y_true, y_pred, costs, labels, sample_weight, noise_rates, X).cost()


def savings(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: Costs,
    *,
    X: Any = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    noise_rates: "NoiseRates | None" = None,
    capacity: Capacity = None,
) -> float:
    """The share that ``y_pred`` saves of what the best constant decision costs on the same rows.

    Parameters
    ----------
    y_true, y_pred, costs, X, labels, sample_weight, noise_rates
        As for `average_cost`. An action that ``costs`` prices counts as a constant decision.
    capacity : dict, optional
        As for a learner's ``decide``. A decision that it limits cannot be the constant one.

    Returns
    -------
    float
        Negative if the constant is cheaper. NaN if the constant costs nothing or earns money; a
        warning then gives the difference per row.

    References
    ----------
    Bahnsen (2015). Example-dependent cost-sensitive classification. Thesis, University of
    Luxembourg.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastcs import savings
    >>> X = pd.DataFrame({"amount": [100, 10, 50, 50]})
    >>> y_true, y_pred = ["bad", "bad", "good", "good"], ["bad", "good", "good", "good"]
    >>> savings(y_true, y_pred, {"bad": "amount", "good": 20}, X=X)
    0.75
    """
    scoring = _scoring(y_true, y_pred, costs, labels, sample_weight, noise_rates, X)
    return savings_of(scoring.cost(), scoring.best_constant_cost(capacity))


def savings_of(cost: float, constant_cost: float) -> float:
    """From two costs per row."""
    if constant_cost > 0:
        share = 1 - cost / constant_cost
        return 0.0 if abs(share) < ROUNDING else share
    warn(
        f"The best constant answer costs {constant_cost:g} per row, so savings as a share of that "
        f"have no meaning. These decisions cost {cost:g}: they save {constant_cost - cost:g} "
        "per row."
    )
    return np.nan


def cost_scorer(
    costs: Costs, labels: ArrayLike | None = None, noise_rates: "NoiseRates | None" = None
) -> "CostScorer":
    """A ``scoring=`` for ``GridSearchCV`` and ``cross_validate``: minus ``average_cost``.

    The sign is turned because scikit-learn takes the greater score for the better one. Formulas
    read the ``X`` that is scored. An estimator with actions or a capacity is scored on what
    ``decide`` gives.

    Parameters
    ----------
    costs, labels, noise_rates
        As for `average_cost`.

    Returns
    -------
    callable
        Called as ``scorer(estimator, X, y, sample_weight=None)``.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from fastcs import cost_scorer
    >>> X, y = [[0], [1], [2], [3]], ["bad", "good", "good", "good"]
    >>> always_good = DummyClassifier().fit(X, y)
    >>> cost_scorer({"bad": 5})(always_good, X, y)
    -1.25
    """
    return CostScorer(costs, labels, noise_rates)


@dataclass(eq=False)
class CostScorer:
    """Unlike ``make_scorer``, this asks the model for the classes that a test fold lacks."""

    costs: Costs
    labels: ArrayLike | None
    noise_rates: "NoiseRates | None"

    def __call__(
        self, estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        known = np.asarray(getattr(estimator, "classes_", [])).tolist()
        check_rows(X=X, y=y)
        decided = decisions_of(estimator, X)
        arguments = self.costs, self.labels, sample_weight, self.noise_rates, X, known
        return -_scoring(y, decided, *arguments, _declared_actions(estimator)).cost()

    def get_metadata_routing(self) -> MetadataRequest:
        """Under scikit-learn's metadata routing, the weights count in the score."""
        request = MetadataRequest(owner="cost_scorer")
        request.score.add_request(param="sample_weight", alias=True)
        return request

    # TunedThresholdClassifierCV takes a scorer apart, and reads these four.
    _sign, _kwargs, _get_metadata_request = -1, MappingProxyType[str, Any]({}), get_metadata_routing

    def _score_func(self, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: Any = None) -> float:
        return average_cost(
            y_true, y_pred, self.costs, self.labels, sample_weight, self.noise_rates
        )

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass on the weights given to ``fit``."""
        return True


def positive_class(matrix: Floats, counts: NDArray[Any]) -> int:
    """The code of the class that is costliest to miss; on a tie the rarest, then the last."""
    stakes = regrets(matrix).sum(axis=1)
    costliest = np.flatnonzero(stakes >= stakes.max() * (1 - ROUNDING))[::-1]
    return int(costliest[counts[costliest].argmin()])


def decisions_of(estimator: Any, X: Any) -> Any:
    """scikit-learn's pipelines and searches pass on ``predict``, but not ``decide``."""
    if _declared_actions(estimator) or capacity_of(estimator):
        estimator, X = final_step(estimator, X)
    return estimator.decide(X) if hasattr(estimator, "decide") else estimator.predict(X)


def final_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The learner at the end of pipelines and searches, and the table that reaches it."""
    if hasattr(estimator, "decide") or (inner := _inner(estimator)) is None:
        return estimator, X
    for _, step in estimator.steps[:-1] if isinstance(estimator, Pipeline) else ():
        if hasattr(step, "transform") and not hasattr(step, "fit_resample"):  # as in its predict
            X = step.transform(X)
    return final_step(inner, X)


def final_decider(estimator: Any) -> Any:
    """The fastcs learner or `Policy` at the end of pipelines and searches, or else None."""
    while not (estimator is None or hasattr(estimator, "cost_table_")):
        estimator = _inner(estimator)
    return estimator


def capacity_of(estimator: Any) -> Capacity:
    return getattr(final_decider(estimator), "capacity", None)


def _declared_actions(estimator: Any) -> Sequence[Hashable]:
    decider = final_decider(estimator)
    return () if decider is None else decider.cost_table_.actions


def _inner(estimator: Any) -> Any:
    if isinstance(estimator, Pipeline):
        return estimator[-1]
    return getattr(estimator, "best_estimator_", None)


class _Scoring(NamedTuple):
    costs: CostTable
    observed: Ints
    decided: Ints
    weights: Floats | None
    unmixing: Floats | None  # observed × true class: the inverse of the noise rates

    def cost(self) -> float:
        if self.unmixing is None:
            costs = self.costs.incurred(self.observed, self.decided)
        else:
            costs = self.costs.unmixed(self.unmixing, self.observed, self.decided)
        return float(np.average(costs, weights=self.weights))

    def best_constant_cost(self, capacity: Capacity) -> float:
        n_rows = len(self.decided)
        limits = capacity_limits(capacity, self.costs.decisions, n_rows)
        codes = constant_choices(self.costs, limits, n_rows)
        return min(self._replace(decided=np.full_like(self.decided, c)).cost() for c in codes)


def _scoring(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: Costs,
    labels: ArrayLike | None,
    sample_weight: ArrayLike | None,
    noise_rates: "NoiseRates | None",
    X: Any,
    known: Sequence[Any] = (),
    declared: Sequence[Hashable] = (),
) -> _Scoring:
    """``known`` and ``declared`` are a model's classes and actions."""
    true_classes, true = encode_labels(y_true, "y_true")
    given = None if labels is None else _given_classes(labels)
    certain = [*true_classes.tolist(), *known] if given is None else given.tolist()
    if isinstance(noise_rates, pd.DataFrame) and given is None:
        certain += noise_rates.index.tolist()
    priced = priced_actions(labelled_matrix(costs, certain), certain)
    actions = [*declared, *(a for a in priced if a not in declared)]
    predicted_classes, predicted = _encode_decisions(y_pred, actions)
    if len(true) != len(predicted) or not len(true):
        raise InputError(
            f"y_true has {len(true):,} labels and y_pred {len(predicted):,}; "
            "they need equally many, and at least one."
        )
    if (classes := given) is None:
        seen = [*true_classes.tolist(), *predicted_classes.tolist(), *known]
        costs, noise_rates = labelled_matrix(costs, seen), labelled_matrix(noise_rates, seen)
        named = [label for label in named_labels(costs) if label not in actions]
        classes = _all_classes(seen, named, noise_rates)
    table, unmixing = cost_table(costs, classes, actions), None
    if noise_rates is not None:
        unmixing = np.linalg.inv(noise_matrix(noise_rates, classes, invertible=True)).astype(float)
    observed = _places(true_classes, classes, "y_true")[true]
    places = _places(predicted_classes, classes, "y_pred")
    decided = np.append(places, len(classes) + np.arange(len(actions))).astype(np.int32)[predicted]
    weights = None if sample_weight is None else relative_weights(sample_weight, len(true))
    read = X if table.formula_cells else None
    check_rows(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight, X=read)
    return _Scoring(table.on(X), observed, decided, weights, unmixing)


def _encode_decisions(y_pred: ArrayLike, actions: list[Hashable]) -> tuple[Labels, Ints]:
    """The classes among them, and each row's place among those classes and then ``actions``."""
    if not actions or y_pred is None:
        return encode_labels(y_pred, "y_pred")
    decided = column_or_1d(np.asarray(as_pandas(y_pred), dtype=object), warn=True)
    action = pd.Index(actions, dtype=object).get_indexer(pd.Index(decided, dtype=object))
    classes, codes = encode_labels(decided[action < 0], "y_pred")
    places = (action + len(classes)).astype(np.int32)
    places[action < 0] = codes
    return classes, places


def _given_classes(labels: ArrayLike) -> Labels:
    classes, order = encode_labels(labels, "labels")
    if len(order) != len(classes):
        raise InputError(f"labels names a class twice: {listing(classes[order])}.")
    return classes[order]


def _all_classes(seen: list[Any], named: list[Hashable], noise_rates: Any) -> Labels:
    classes = encode_labels(seen, "y_true with y_pred")[0].tolist()
    if isinstance(noise_rates, pd.DataFrame):
        classes = encode_labels([*classes, *noise_rates.index], "y with noise_rates")[0].tolist()
    absent: list[Any] = [label for label in named if label not in classes]
    message = f"costs names {listing(absent)}, but the labels are {listing(classes, 30)}."
    if any(_is_misspelt(label, classes) for label in absent):
        raise InputError(message)
    # With one class in sight, another must exist; with several, a slip is as likely.
    if absent and absent == named and len(classes) > 1:
        warn(f"{message} Pass labels= if these rows merely lack it.")
    return encode_labels([*classes, *absent], "y with costs")[0]


def _is_misspelt(label: Hashable, classes: list[Any]) -> bool:
    return isinstance(label, str) != isinstance(classes[0], str) or is_alike(label, classes)


def _places(found: Labels, classes: Labels, name: str) -> Ints:
    place = {label: i for i, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in place]:
        raise InputError(f"{name} holds {listing(unknown)}, but labels is {listing(classes, 30)}.")
    return np.array([place[label] for label in found.tolist()], dtype=np.int32)
