"""``Dataset``: labelled rows, with whatever else is known about each."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.core.frames import as_pandas, as_table, check_rows, count_rows
from fastcs.data.schema import Features

ROW_FIELDS = ("sample_weight", "groups", "time", "true_labels", "checked", "folds")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table and its labels for a `Study`, with whatever else is known about them.

    All but ``costs`` have an entry per row. All are copied. polars and Arrow become pandas.

    Parameters
    ----------
    X, y
        A table and its labels, as a learner takes them.
    sample_weight : array-like, optional
        Weights shape the models, and play no part in their scores.
    groups : array-like, optional
        Rows with one value, such as a customer's, are never on both sides of a split. A learner
        whose ``fit`` takes ``groups`` gets those of its training rows.
    time : array-like of dates or numbers, optional
        Each fold is tested on one period, and trained on the rows before it.
    costs : dict of name and costs, optional
        This data set's own, which take the place of the study's ``costs`` or ``cost_ratios``.
    true_labels : array-like, optional
        For real noise: ``y`` is what learners see, and these are what is scored.
    checked : array-like, optional
        The true label where someone has verified the row, and missing elsewhere. A learner whose
        ``fit`` takes ``checked`` gets those of its training rows; any other has those rows' labels
        put right. Checks play no part in the scores.
    folds : array-like, optional
        The fold in which each row is tested, as a paper has published them; -1 for a row that
        always trains. They stand as they are, whatever the study's ``cv``, groups or copies.

    Examples
    --------
    >>> import fastcs
    >>> X, y = fastcs.load_dataset("wdbc")
    >>> patients = fastcs.Dataset(X, y, groups=X.index // 3)
    >>> patients
    <Dataset of 569 rows, with groups>
    >>> fastcs.Study({"patients": patients}, repeats=1).run()
    <Results: 3 of 3 fits; see .summary() and .folds>
    """

    X: Features
    y: Any
    _: KW_ONLY
    sample_weight: Any = None
    groups: Any = None
    time: Any = None
    costs: Any = None
    true_labels: Any = None
    checked: Any = None
    folds: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "costs", deepcopy(self.costs))
        for name in ("X", "y", *ROW_FIELDS):
            value = getattr(self, name)
            value = _copied(as_pandas(as_table(value) if name == "X" else value))
            is_absent = value is None and name in ROW_FIELDS
            if not is_absent and not (hasattr(value, "__len__") or hasattr(value, "__array__")):
                raise InputError(f"{name} needs an entry for each row; it is {value!r}.")
            if isinstance(value, str):
                raise InputError(f"{name} takes a column's values, not its name ({value!r}).")
            object.__setattr__(self, name, value)
        check_rows(**{name: getattr(self, name) for name in ("X", "y", *ROW_FIELDS)})

    def __repr__(self) -> str:
        names = *ROW_FIELDS, "costs"
        given = ", ".join(name for name in names if getattr(self, name) is not None)
        return f"<Dataset of {count_rows(self.X):,} rows{given and f', with {given}'}>"


def _copied(values: Any) -> Any:
    """The caller may change them before a study runs, and an encoded table is a view."""
    if isinstance(values, pd.Series):
        if not _may_share(values.dtype):
            return values.copy()
        return pd.Series(values.array.take(np.arange(len(values))), values.index, name=values.name)
    if not isinstance(values, pd.DataFrame):
        is_array = isinstance(values, list | tuple) or hasattr(values, "__array__")
        return deepcopy(values) if is_array else values
    values = values.copy()
    for position, dtype in enumerate(values.dtypes):
        if _may_share(dtype):
            values.isetitem(position, _copied(values.iloc[:, position]).array)
    return values


def _may_share(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype)  # which pandas never copies, though it may wrap NumPy
