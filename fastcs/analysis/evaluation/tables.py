"""An evaluation's confusion tables, its calibration, and its cost at each capacity."""

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.rows import DecidedRows, tie_codes
from fastcs.core.costs import regrets
from fastcs.core.decisions import allocate
from fastcs.core.metrics import positive_class
from fastcs.kernels.common.arrays import Floats

_MOST_CLASSES = 6
_MOST_BINS, _ROWS_PER_BIN = 10, 20
_STEPS = 100
_Z = 1.959964  # for 95%


def confusion(rows: DecidedRows, *, in_money: bool) -> pd.DataFrame:
    """The rows' weights, or their weighted costs, summed as true class × decision."""
    table, sums = rows.costs, np.zeros(rows.costs.numbers.shape)
    chances = rows.chances
    if rows.checks is not None:
        given = np.eye(len(table.decisions))[rows.decided] if chances is None else chances
        for code, truth in enumerate(rows.checks.truth.T):
            prices = table.by_decision(np.full_like(rows.true, code)) if in_money else 1
            sums[code] = (truth * rows.weights) @ (given * prices)
        sums = sums if in_money else sums.clip(min=0)
    elif chances is None:
        amounts = rows.incurred if in_money else 1
        np.add.at(sums, (rows.true, rows.decided), amounts * rows.weights)
    else:
        amounts = chances * rows.outcomes if in_money else chances
        np.add.at(sums, rows.true, amounts * rows.weights[:, None])
    true, decided = pd.Index(table.classes, name="true"), pd.Index(table.decisions, name="decision")
    return pd.DataFrame(sums, true, decided)


def costliest_classes(rows: DecidedRows) -> list[int]:
    """The codes of the few classes that are costliest to miss. Of two classes, one says it all."""
    weights = np.maximum(rows.weights, np.finfo(float).eps)  # a class may have only weights of 0
    matrix = rows.costs.mean_matrix(rows.true, weights)
    first = positive_class(matrix, np.bincount(rows.true, minlength=len(matrix)))
    others = np.argsort(-regrets(matrix).sum(axis=1), kind="stable").tolist()
    return list(dict.fromkeys([first, *others]))[: _MOST_CLASSES if len(matrix) > 2 else 1]


def quantile_edges(values: Floats, n_bins: int) -> Floats:
    """The upper ends of bins of about equally many values, but for the last.

    A value that many rows share, such as a large leaf's probability, gets a bin of its own.
    """
    edges = np.quantile(values, np.arange(1, n_bins) / n_bins, method="lower")
    shared = edges[1:][edges[1:] == edges[:-1]]
    return np.union1d(edges, np.nextafter(shared, -np.inf))


def calibration(rows: DecidedRows, codes: list[int]) -> pd.DataFrame:
    """Bins of about equally many rows, with Wilson's interval for the share that is observed."""
    counted = np.flatnonzero(rows.weights)
    weights, parts = rows.weights[counted], []
    n_bins = int(np.clip(len(counted) // _ROWS_PER_BIN, 1, _MOST_BINS))
    for code in codes:
        p = rows.probabilities[counted, code]
        bins = np.searchsorted(quantile_edges(p, n_bins), p)
        counts = np.bincount(bins)
        has_class = rows.membership(code)[counted]
        total, squares, predicted, hits, second = (
            np.bincount(bins, weights * values)[counts > 0]
            for values in (1, weights, p, has_class, has_class**2)
        )
        observed, spread = (hits / total).clip(0, 1), _Z**2 * squares / total**2
        if rows.checks is not None:  # as if there were so many times fewer rows
            variance = (observed * (1 - observed)).clip(min=0.01)
            spread *= ((second / total - observed**2) / variance).clip(min=1)
        centre = observed + spread / 2
        half = np.sqrt(spread * (observed * (1 - observed) + spread / 4))
        columns = {
            "label": rows.costs.classes[code],
            "rows": counts[counts > 0],
            "predicted": predicted / total,
            "observed": observed,
            "low": np.clip((centre - half) / (1 + spread), 0, observed),
            "high": np.clip((centre + half) / (1 + spread), observed, 1),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def capacity_curve(rows: DecidedRows, code: int, constant_cost: float) -> pd.DataFrame:
    """The cost if so many rows got one decision, those first that are expected to gain most by it.

    The rest get their next best, with no limit. ``wanted`` holds while rows still gain.
    """
    others = rows.expected.copy("F")
    others[:, code] = np.finfo(float).max / 2
    fallback = allocate(others, {})
    losses = rows.expected[:, code] - others.min(axis=1)
    order, ties = np.argsort(losses, kind="stable"), tie_codes(losses[:, None])
    without = rows.costs_of(fallback) * rows.weights
    given = rows.outcomes[:, code] * rows.weights
    changes = (np.bincount(ties, given - without) / np.bincount(ties))[ties]  # in any order of ties
    totals = without.sum() + np.append(0, np.cumsum(changes[order]))
    n_rows, n_wanted = len(order), np.count_nonzero(allocate(rows.expected, {}) == code)
    steps = np.outer([n_rows, n_wanted, 2 * n_wanted], np.arange(_STEPS + 1)) // _STEPS
    counts = np.unique(np.append(steps, min(rows.limits.get(code, 0), n_rows)).clip(max=n_rows))
    costs = totals[counts] / rows.weights.sum()
    return pd.DataFrame(
        {
            "decision": rows.costs.decisions[code],
            "rows": counts,
            "share": counts / n_rows,
            "wanted": counts <= n_wanted,
            "cost": costs,
            "savings": 1 - costs / (constant_cost if constant_cost > 0 else np.nan),
            "saved": constant_cost - costs,
        }
    )
