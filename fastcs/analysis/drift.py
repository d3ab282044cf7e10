"""``drift``: how far each column, and a model's score, has moved since some earlier rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.tables import quantile_edges
from fastcs.core.errors import InputError, about, listing, warn
from fastcs.core.frames import as_table
from fastcs.data.column import encode_column, learn_column
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Floats
from fastcs.learners.base import CostClassifier

COLUMNS = ["psi", "missing_before", "missing_now", "unseen"]
MODERATE, LARGE = 0.1, 0.25  # the customary limits of the index
_BINS = 10
_MOST_CATEGORIES = 50  # rarer ones share a bin, or chance alone would look like drift
_LEAST_SHARE = 1e-4  # at which an empty bin is counted


def drift(X_before: Features, X_now: Features, model: Any = None) -> pd.DataFrame:
    """How far the rows ``X_now`` differ from ``X_before``, column by column. It needs no labels.

    Parameters
    ----------
    X_before, X_now : table
        Such as the training rows, and this month's.
    model : fitted classifier or Policy, optional
        Adds a row ``score`` for its probabilities, or with many classes ``score LABEL`` for each.

    Returns
    -------
    DataFrame
        By column. ``psi`` is the population stability index over ten bins of the earlier rows, or
        over their categories, with missing values and unseen categories as bins of their own.
        Below 0.1 it counts as stable, and above 0.25 as a large shift. ``missing_before``,
        ``missing_now`` and ``unseen`` are shares of the rows.

    References
    ----------
    Siddiqi (2006). Credit Risk Scorecards. Wiley.

    Examples
    --------
    >>> import pandas as pd
    >>> import fastcs
    >>> before = pd.DataFrame({"age": [30, 50] * 5, "home": ["own", "rent"] * 5})
    >>> fastcs.drift(before, before.assign(home=["own"] * 8 + ["rent"] * 2)).round(2)
             psi  missing_before  missing_now  unseen
    column
    age     0.00             0.0          0.0     0.0
    home    0.42             0.0          0.0     0.0
    """
    table = column_drift(X_before, X_now, model)
    return table if model is None else with_score_drift(table, model, X_before, X_now)


def column_drift(X_before: Features, X_now: Features, model: Any = None) -> pd.DataFrame:
    """Of the columns that both tables have. A fastcs learner's own are all that matter."""
    before, now = _named("X_before", X_before), _named("X_now", X_now)
    learner = getattr(model, "_model", model)
    if isinstance(learner, CostClassifier) and learner.schema_.named:
        before, now = (table.filter(model.schema_.names) for table in (before, now))
    shared = before.columns.intersection(now.columns, sort=False)
    if shared.empty:
        raise InputError(
            f"The two tables share no column: the earlier has {listing(before.columns)}, and the "
            f"later {listing(now.columns)}."
        )
    if len(lone := before.columns.symmetric_difference(now.columns)):
        warn(f"Only one of the two tables has the column {listing(lone)}, so it is left out.")
    rows = {name: _of_column(name, before[name], now[name]) for name in shared}
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="column"), COLUMNS)


def with_score_drift(
    table: pd.DataFrame, model: Any, X_before: Features, X_now: Features
) -> pd.DataFrame:
    if not hasattr(model, "predict_proba"):
        raise InputError(f"model needs predict_proba, which {type(model).__name__} lacks.")
    with about("The earlier rows"):
        before = np.asarray(model.predict_proba(X_before), float)
    now, stem = np.asarray(model.predict_proba(X_now), float), "score"
    while stem in table.index:
        stem += "_"
    names = {code: f"{stem} {label}" for code, label in enumerate(model.classes_)}
    table = table.copy()
    for code, name in ({1: stem} if len(names) == 2 else names).items():
        table.loc[name] = [_psi(*_number_bins(before[:, code], now[:, code])), 0.0, 0.0, 0.0]
    return table


def _named(name: str, X: Features) -> pd.DataFrame:
    table = as_table(X)
    if np.ndim(table) != 2 or not len(table):
        raise InputError(f"{name} must be a table with at least one row.")
    if not isinstance(table, pd.DataFrame):
        return pd.DataFrame(table).infer_objects().add_prefix("x")
    if (table := table.rename(columns=str)).columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()]
        raise InputError(f"{name} has more than one column named {listing(twice)}.")
    return table


def _of_column(name: str, cells_before: pd.Series, cells_now: pd.Series) -> list[float]:
    is_missing = cells_before.isna().to_numpy(), cells_now.isna().to_numpy()
    with warnings.catch_warnings(action="ignore"):  # they tell of what this table measures
        typical = cells_now if is_missing[0].all() else cells_before
        column = learn_column(name, typical, marked=False, named=True)[0]
        before, now = encode_column(column, cells_before), encode_column(column, cells_now)
    if column.has_categories:
        bins = _category_bins(before, now, len(column.categories))
    else:
        bins = _number_bins(before, now)
    bins = [np.where(missing, 0, codes) for missing, codes in zip(is_missing, bins, strict=True)]
    return [_psi(*bins), is_missing[0].mean(), is_missing[1].mean(), (bins[1] == 1).mean()]


def _number_bins(before: Floats, now: Floats) -> list[Any]:
    """Here and below, bin 0 is kept for missing values, and bin 1 for unseen categories."""
    known = before[~np.isnan(before)]
    edges = quantile_edges(known, _BINS) if len(known) else known
    return [2 + np.searchsorted(edges, values) for values in (before, now)]


def _category_bins(before: Floats, now: Floats, n_categories: int) -> list[Any]:
    codes = [np.nan_to_num(values, nan=n_categories).astype(np.intp) for values in (before, now)]
    counts = np.bincount(codes[0], minlength=n_categories + 1)
    counts[-1] = 0
    ranks = np.argsort(np.argsort(-counts, kind="stable")).clip(max=_MOST_CATEGORIES)
    return [np.where(counts > 0, 2 + ranks, 1)[own] for own in codes]


def _psi(before: Any, now: Any) -> float:
    size = max(before.max(), now.max()) + 1
    old, new = (
        (np.bincount(bins, minlength=size) / len(bins)).clip(min=_LEAST_SHARE)
        for bins in (before, now)
    )
    return float((new - old) @ np.log(new / old))
