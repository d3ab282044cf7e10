"""How well the probabilities rank the rows, and whether they add up to the classes' shares."""

from typing import Any

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.kernels.common.arrays import Floats

_ERRORS = 3.0  # standard errors between a predicted and an observed share that is far from it,
_ODDS_RATIO = 1.25  # and the least ratio of their odds
ALL = slice(None)


def discrimination(rows: DecidedRows, among: Any = ALL) -> pd.Series:
    """AUC, Gini and KS. Of many classes, the mean of each that occurs against the rest."""
    n_classes, weights = len(rows.costs.classes), rows.weights[among]
    figures = [
        _auc_and_ks(rows.probabilities[among, code], rows.membership(code)[among], weights)
        for code in ([1] if n_classes == 2 else range(n_classes))
    ]
    auc, ks = pd.DataFrame(figures).mean().clip(0, 1)
    return pd.Series({"auc": auc, "gini": 2 * auc - 1, "ks": ks}, name="discrimination")


def class_shares(rows: DecidedRows, codes: list[int], among: Any = ALL) -> pd.DataFrame:
    """By class: the mean ``predicted`` probability, the ``observed`` share, and ``is_off``."""
    weights, figures = rows.weights[among] / rows.weights[among].sum(), []
    for code in codes:
        p, has_class = rows.probabilities[among, code], rows.membership(code)[among]
        predicted, observed = weights @ p, np.clip(weights @ has_class, 0, 1)
        variance = max(weights**2 @ (p * (1 - p)), weights**2 @ (has_class - p) ** 2)
        odds = sorted([predicted * (1 - observed), observed * (1 - predicted)])
        is_far = (predicted - observed) ** 2 > _ERRORS**2 * variance
        figures.append((predicted, observed, bool(is_far and odds[1] > _ODDS_RATIO * odds[0])))
    index = pd.Index(rows.costs.classes[codes], name="label")
    return pd.DataFrame(figures, index, ["predicted", "observed", "is_off"])


def _auc_and_ks(scores: Floats, has_class: Floats, weights: Floats) -> tuple[float, float]:
    steps = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (np.bincount(steps, weights * w) for w in (has_class, 1 - has_class))
    if min(positives.sum(), negatives.sum()) <= 0:
        return np.nan, np.nan
    positives, negatives = positives / positives.sum(), negatives / negatives.sum()
    auc = positives @ (negatives.cumsum() - negatives / 2)
    return float(auc), float(np.abs((positives - negatives).cumsum()).max())
