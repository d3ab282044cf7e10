"""The cost of predictions: for users, for scikit-learn's searches, and in bulk for studies."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import MetadataRequest

from fastcs.core.costs import TIE, Costs, cost_matrix, named_labels, regrets
from fastcs.core.errors import InputError, listing
from fastcs.core.frames import check_rows, labelled_matrix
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
) -> float:
    """The mean cost per row of the predictions ``y_pred``.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The labels, and the classes that were predicted for the same rows.
    costs : dict, DataFrame, square array or None
        Read as (true, predicted). It may name classes that these rows happen to lack.
    labels : array-like, optional
        All classes, in the order in which plain arrays of ``costs`` and ``noise_rates`` have
        them. The default is sorted order.
    sample_weight : array-like of shape (n_samples,), optional
        Relative weights of the rows.
    noise_rates : DataFrame or square array, optional
        How often each true class is observed as each class in ``y_true``. The result is then an
        unbiased estimate of the cost on the true labels, provided that flips do not depend on the
        features. It varies more than the plain cost, and can be negative on few rows.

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
    return _average_cost(y_true, y_pred, costs, labels, sample_weight, noise_rates, [])


def cost_scorer(
    costs: Costs, labels: ArrayLike | None = None, noise_rates: "NoiseRates | None" = None
) -> "CostScorer":
    """A ``scoring=`` for ``GridSearchCV`` and ``cross_validate``: minus ``average_cost``.

    The sign is turned because scikit-learn takes the greater score for the better one.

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
        return -_average_cost(
            y, estimator.predict(X), self.costs, self.labels, sample_weight, self.noise_rates, known
        )

    def get_metadata_routing(self) -> MetadataRequest:
        """Under scikit-learn's metadata routing, the weights count in the score."""
        request = MetadataRequest(owner="cost_scorer")
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass on the weights given to ``fit``."""
        return True


def positive_class(matrix: Floats, counts: NDArray[Any]) -> int:
    """The code of the class that is costliest to miss; on a tie the rarest, then the last."""
    stakes = regrets(matrix).sum(axis=1)
    costliest = np.flatnonzero(stakes >= stakes.max() - TIE)[::-1]
    return int(costliest[counts[costliest].argmin()])


def _average_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: Costs,
    labels: ArrayLike | None,
    sample_weight: ArrayLike | None,
    noise_rates: "NoiseRates | None",
    known: list[Any],
) -> float:
    true_classes, true = encode_labels(y_true, "y_true")
    predicted_classes, predicted = encode_labels(y_pred, "y_pred")
    if len(true) != len(predicted) or not len(true):
        raise InputError(
            f"y_true has {len(true):,} labels and y_pred {len(predicted):,}; "
            "they need equally many, and at least one."
        )
    if labels is None:
        seen = [*true_classes.tolist(), *predicted_classes.tolist(), *known]
        costs, noise_rates = labelled_matrix(costs, seen), labelled_matrix(noise_rates, seen)
        classes = _all_classes(seen, costs, noise_rates)
    else:
        classes = _given_classes(labels)
    matrix = cost_matrix(costs, classes)
    if noise_rates is not None:
        rates = noise_matrix(noise_rates, classes, invertible=True)
        matrix = np.linalg.solve(rates, matrix).astype(np.float64)
    rows = _places(true_classes, classes, "y_true")[true]
    columns = _places(predicted_classes, classes, "y_pred")[predicted]
    weights = None if sample_weight is None else relative_weights(sample_weight, len(true))
    check_rows(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    return float(np.average(matrix[rows, columns], weights=weights))


def _given_classes(labels: ArrayLike) -> Labels:
    classes, order = encode_labels(labels, "labels")
    if len(order) != len(classes):
        raise InputError(f"labels names a class twice: {listing(classes[order])}.")
    return classes[order]


def _all_classes(seen: list[Any], costs: Costs, noise_rates: Any) -> Labels:
    classes = encode_labels(seen, "y_true with y_pred")[0].tolist()
    if isinstance(noise_rates, pd.DataFrame):
        classes = encode_labels([*classes, *noise_rates.index], "y with noise_rates")[0].tolist()
    named = named_labels(costs)
    absent: list[Any] = [label for label in named if label not in classes]
    message = f"costs names {listing(absent)}, but the labels are {listing(classes, 30)}."
    if any(_is_misspelt(label, classes) for label in absent):
        raise InputError(message)
    # With one class in sight, another must exist; with several, a slip is as likely.
    if absent and absent == named and len(classes) > 1:
        warnings.warn(f"{message} Pass labels= if these rows merely lack it.", stacklevel=4)
    return encode_labels([*classes, *absent], "y with costs")[0]


def _is_misspelt(label: Hashable, classes: list[Any]) -> bool:
    if isinstance(label, str) != isinstance(classes[0], str):
        return True
    return str(label).strip().casefold() in {str(known).strip().casefold() for known in classes}


def _places(found: Labels, classes: Labels, name: str) -> Ints:
    place = {label: i for i, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in place]:
        raise InputError(f"{name} holds {listing(unknown)}, but labels is {listing(classes, 30)}.")
    return np.array([place[label] for label in found.tolist()], dtype=np.int32)
