"""``Scores``: probabilities that stand in a table's columns, as a classifier."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fastcs.core.errors import InputError, listing, plain
from fastcs.core.labels import Labels, encode_labels
from fastcs.core.number_columns import NumberColumns
from fastcs.data.schema import Column, Features, Schema
from fastcs.kernels.common.arrays import Floats

_ROUNDING = 0.00501  # of each score, where a file has them in whole percents


class Scores(ClassifierMixin, BaseEstimator):
    """The probabilities that some model has written into columns, for a `Policy` to decide by.

    Parameters
    ----------
    columns : dict of class and column name
        The column that holds each class's probability. One class may go without: it gets the rest.
    classes : list, optional
        All classes. By default those of ``columns``.

    Attributes
    ----------
    classes_ : array
        In sorted order.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastcs import Policy, Scores
    >>> scores = Scores({"bad": "p_bad"}, classes=["bad", "good"])
    >>> Policy(scores, {"bad": 5}).predict(pd.DataFrame({"p_bad": [0.1, 0.2]})).tolist()
    ['good', 'bad']
    """

    def __init__(
        self, columns: Mapping[Any, str], classes: Sequence[Hashable] | None = None
    ) -> None:
        self.columns = columns
        self.classes = classes

    def fit(self, X: Features = None, y: Any = None, sample_weight: Any = None) -> Self:
        """There is nothing to learn. This checks that it knows every class of ``y``."""
        classes = self.classes_.tolist()
        labels = [] if y is None else encode_labels(y)[0].tolist()
        if unknown := [label for label in labels if label not in classes]:
            raise InputError(f"y holds {listing(unknown)}, but Scores has {listing(classes, 30)}.")
        return self

    def predict_proba(self, X: Features) -> Floats:
        """The columns as they are, in the order of ``classes_``."""
        names = self._names_by_class()
        given = [name for name in names if name is not None]
        table = NumberColumns(X, None, "Scores", given)
        scores = np.zeros((len(table), len(names)), order="F")
        for name, cells in zip(names, scores.T, strict=True):
            if name is None:
                continue
            cells[:] = table.numbers(name, "Scores")
            if len(wrong := np.flatnonzero(~((cells >= 0) & (cells <= 1)))):
                cell = "missing" if np.isnan(cells[wrong[0]]) else f"{cells[wrong[0]]:.10g}"
                raise InputError(
                    f"The score {name!r} is {cell} at {table.row(wrong[0])}. Every row needs a "
                    f"probability from 0 to 1, and {len(wrong):,} "
                    f"{'has' if len(wrong) == 1 else 'have'} none."
                )
        rest = 1 - scores.sum(axis=1)
        excess = -rest if None in names else np.abs(rest)
        if len(wrong := np.flatnonzero(excess > _ROUNDING * len(given))):
            raise InputError(
                f"The scores {listing(given)} sum to {1 - rest[wrong[0]]:g} at "
                f"{table.row(wrong[0])}. The probabilities of all classes must sum to 1."
            )
        if None in names:
            scores[:, names.index(None)] = rest.clip(min=0)
        return scores

    def predict(self, X: Features) -> Labels:
        """The likeliest class."""
        return self.classes_.take(self.predict_proba(X).argmax(axis=1))

    @property
    def classes_(self) -> Labels:
        columns = self.columns
        if not isinstance(columns, Mapping) or not all(
            isinstance(n, str) for n in columns.values()
        ):
            raise InputError(
                f"Scores takes a dict of class and column name, such as {{'bad': 'p_bad'}}, not "
                f"{columns!r:.100}."
            )
        given: list[Any] = list(columns if self.classes is None else self.classes)
        classes = encode_labels(given, "classes")[0]
        if unknown := [label for label in columns if label not in classes.tolist()]:
            raise InputError(f"Scores names {listing(unknown)}, but classes is {listing(classes)}.")
        if len(classes) < 2:
            raise InputError("Scores needs two classes or more. Name them all in classes=.")
        if len(lacking := [label for label in classes.tolist() if label not in columns]) > 1:
            raise InputError(
                f"Scores has no column for {listing(lacking)}. Only one class may go without."
            )
        return classes

    @property
    def schema_(self) -> Schema:
        return Schema(tuple(map(Column, dict.fromkeys(self.columns.values()))), named=True)

    def _names_by_class(self) -> list[str | None]:
        return [self.columns.get(label) for label in self.classes_.tolist()]

    def _check_parameters(self) -> None:
        self.fit()

    def _describe(self) -> str:
        scores = (f"{name!r} for {plain(label)!r}" for label, name in self.columns.items())
        return f"the scores in {', '.join(scores)}"

    def __sklearn_is_fitted__(self) -> bool:
        return True
