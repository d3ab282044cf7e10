"""An evaluation's figures for each month or segment."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.analysis.evaluation.bootstrap import interval, resample
from fastcs.analysis.evaluation.probabilities import class_shares, discrimination
from fastcs.analysis.evaluation.rows import DecidedRows
from fastcs.core.errors import InputError
from fastcs.core.frames import as_column
from fastcs.core.limits import MAX_SEGMENTS, check_limit
from fastcs.core.wording import option
from fastcs.kernels.common.arrays import Ints


class Segments(NamedTuple):
    codes: Ints
    names: pd.Index


def encode_segments(by: Any) -> Segments:
    """Numbers, dates and categories are put in their order. Text, such as the names of months,
    stays in the order in which it first occurs."""
    by = as_column(by)
    if np.ndim(by) != 1:
        raise InputError(f"by takes a column's values, one for each row, not {by!r:.60}.")
    cells = pd.Series(by)
    is_text = pd.api.types.infer_dtype(cells).startswith(("string", "mixed"))
    codes, found = pd.factorize(cells, sort=not is_text)
    remedy = f"Give {option('by')} months or ranges."
    check_limit("segments", len(found), MAX_SEGMENTS, remedy)
    names = pd.Index([*found, "missing"], dtype=object) if (codes < 0).any() else found
    codes = np.where(codes < 0, len(found), codes).astype(np.int32)
    return Segments(codes, names.rename("segment" if cells.name is None else cells.name))


def segment_table(
    rows: DecidedRows,
    segments: Segments,
    constant: int,
    costliest: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    """Without a baseline, the gain is over the ``constant`` decision that is best on all rows."""
    rival = rows.outcomes[:, constant] if rows.baseline is None else rows.costs_of(rows.baseline)
    order, figures = np.argsort(segments.codes, kind="stable"), []
    for among in np.split(order, np.bincount(segments.codes).cumsum()[:-1]):
        figures.append({"rows": len(among)})
        if not rows.weights[among].any():
            continue
        amounts = rows.incurred[among], rival[among] - rows.incurred[among]
        groups = None if rows.groups is None else rows.groups[among]
        totals, draws, _ = resample(amounts, rows.weights[among], groups, random)
        cost, gain = totals[1:] / totals[0]
        low, high = interval(draws[:, 2:] / draws[:, :1])[:, 0]
        figures[-1] |= {
            "cost": cost,
            "baseline_cost": cost + gain,
            "gain": gain,
            "gain_low": low,
            "gain_high": high,
            "auc": discrimination(rows, among)["auc"],
            **class_shares(rows, [costliest], among).to_dict("records")[0],
        }
    table = pd.DataFrame(figures, segments.names)
    return table.assign(is_off=table["is_off"].eq(True))
