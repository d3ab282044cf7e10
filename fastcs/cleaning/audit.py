"""The label audit: rows ranked by how likely their label is wrong."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.cleaning.label_quality import LabelQuality, encode_labelled, judge_labels
from fastcs.core.base_rates import BaseRate, known_shares
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Costs, class_costs
from fastcs.core.errors import InputError
from fastcs.core.frames import as_column
from fastcs.core.labels import encode_labels
from fastcs.core.noise import NoiseRates, noise_matrix
from fastcs.core.seeds import Seed
from fastcs.core.threads import count_threads
from fastcs.data.schema import CategoricalFeatures, Features


def audit_labels(
    X: Features,
    y: ArrayLike,
    costs: Costs = None,
    random_state: Seed = 0,
    *,
    proba: ArrayLike | None = None,
    noise_rates: "NoiseRates | None" = None,
    base_rate: BaseRate = None,
    checked: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    categorical_features: CategoricalFeatures = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Every row, the one whose label is most likely wrong first, for a person to check.

    Parameters
    ----------
    X, y
        A table and its labels, as a learner takes them.
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). They change ``cost_at_stake`` alone.
        A price may be a formula over the columns of ``X``.
    noise_rates : DataFrame, square array or dict, optional
        Known rates, as `NoiseAwareClassifier` takes them. By default they are estimated.
    base_rate : dict of class and share, optional
        As `NoiseAwareClassifier` takes it.
    proba : array or DataFrame of rows × classes, optional
        Your own model's probabilities, each from a fit that did not see the row, such as those of
        ``cross_val_predict``. The classes are in sorted order, unless columns are named by them.
        Of two classes, the second's column is enough. ``X`` then serves only formulas.
    random_state : int, Generator, RandomState or None
    checked : array-like, optional
        As long as ``y``: the true label where someone has verified the row, and missing elsewhere.
        The rows may be picked at random or from the top of an audit.
    groups : array-like, optional
        Rows with one value, such as a customer's, are held out together, as copies always are.
    categorical_features : list of names, positions or booleans, optional
        Columns to read as categories although they hold numbers, or are part of an array.
    n_jobs : int, optional
        Threads; -1 is one per core. They change no result.

    Returns
    -------
    DataFrame
        ``row`` is the position in ``X``, and ``label`` the row's label. ``suggested`` is the
        likeliest class if that label is wrong, and ``p_wrong`` the probability that it is.
        ``cost_at_stake`` is the expected cost of acting on the label, beyond that of acting on the
        true class. With ``checked``, a last column of that name marks the rows that were, which
        come last: their ``p_wrong`` is 0 or 1.

    References
    ----------
    Brodley and Friedl (1999). Identifying mislabeled training data. Journal of Artificial
    Intelligence Research 11.

    Examples
    --------
    >>> from fastcs import audit_labels
    >>> X, y = [[debt] for debt in range(60)], ["good"] * 30 + ["bad"] * 30
    >>> y[7] = "bad"
    >>> audit_labels(X, y).iloc[0][["row", "label", "suggested"]].astype(str).tolist()
    ['7', 'bad', 'good']
    """
    row_costs = class_costs(costs, encode_labels(y)[0], X)
    known = {
        "noise_rates": noise_rates,
        "base_rate": base_rate,
        "checked": checked,
        "groups": groups,
    }
    quality = judge_users_labels(
        X, y, None, random_state, n_jobs, categorical_features, proba=proba, **known
    )
    return audit_table(quality, row_costs, checked)


def judge_users_labels(
    X: Features,
    y: ArrayLike,
    costs: CostTable | None,
    random_state: Seed,
    n_jobs: int | None,
    categorical_features: CategoricalFeatures = None,
    *,
    proba: Any = None,
    noise_rates: Any = None,
    base_rate: Any = None,
    checked: Any = None,
    groups: Any = None,
) -> LabelQuality:
    """Check a user's arguments, and judge the labels."""
    table, labels, classes, held_out = encode_labelled(
        X, y, categorical_features, checked, groups, proba
    )
    flips = None if noise_rates is None else noise_matrix(noise_rates, classes, invertible=True)
    if flips is not None and base_rate is not None:
        raise InputError("A base rate is evidence on the noise rates. Give one of the two.")
    return judge_labels(
        table,
        labels,
        len(classes),
        random_state,
        flips=flips,
        average=True,
        n_jobs=count_threads(n_jobs),
        held_out=held_out,
        base_rate=None if base_rate is None else known_shares(base_rate, classes),
        costs=costs,
    )


def audit_table(quality: LabelQuality, costs: CostTable, checked: Any) -> pd.DataFrame:
    labels, classes, rows = quality.labels, costs.classes, np.arange(len(quality.labels))
    p_wrong = (1 - quality.truth[rows, labels]).clip(0, 1)
    is_checked = np.zeros(len(rows), bool) if checked is None else pd.notna(as_column(checked))
    is_checked = np.asarray(is_checked)
    # Where the rates are zero no label is doubted, and the least expected ones come first.
    order = np.lexsort((quality.clean[rows, labels], -p_wrong, is_checked))
    audit = {
        "row": rows,
        "label": classes[labels],
        "suggested": classes[quality.likeliest_other()],
        "p_wrong": p_wrong,
        "cost_at_stake": (quality.truth * costs.without_actions().regrets(labels)).sum(axis=1),
    }
    if checked is not None:
        audit["checked"] = is_checked
    return pd.DataFrame({name: column[order] for name, column in audit.items()})
