"""The `Dataset` that a user's cleaning returns, traced back to the rows that it was given.

The function sees no weights, groups or checked labels, so each row that is traced keeps its own.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError
from fastcs.core.labels import Labels, relative_weights
from fastcs.data.dataset import Dataset
from fastcs.data.labelled import EncodedRows, Mask, class_codes
from fastcs.data.row_codes import encode_checked, encode_groups
from fastcs.kernels.common.arrays import Ints
from fastcs.study.identity import digest


class Cleaned(NamedTuple):
    identity: Hashable
    sample: EncodedRows
    untouched: Mask | None  # the given rows that are back with their label; None if none is traced


def read_cleaned(data: Dataset, given: EncodedRows, classes: Labels) -> Cleaned:
    new = given.with_features(data.X)._replace(labels=class_codes(data.y, classes), rows=None)
    hashes = _row_hashes(new)
    origin = _origins(new, hashes, given)
    is_traced = origin >= 0
    weights = None if given.weights is None else np.where(is_traced, given.weights[origin], 1.0)
    if data.sample_weight is not None:
        factors = relative_weights(data.sample_weight, len(origin))
        weights = factors if weights is None else factors * weights
    groups, checked = given.table.groups, given.table.checked
    if data.groups is not None:
        groups = encode_groups(data.groups)
    elif groups is not None:
        alone = groups.max() + 1 + np.arange(len(origin))
        groups = np.where(is_traced, groups[origin], alone).astype(np.int32)
    if data.checked is not None:
        checked = encode_checked(data.checked, classes, new.labels)
    elif checked is not None:
        checked = np.where(is_traced, checked[origin], -1).astype(np.int32)
    if weights is not None and not weights.any():
        raise InputError("every row has the weight 0.")
    is_used = np.ones(len(origin), bool) if weights is None else weights > 0
    untouched = np.zeros(len(given.labels), bool)
    untouched[origin[is_traced & is_used & (new.labels == given.labels[origin])]] = True
    parts = hashes, new.labels, weights, groups, checked
    identity = tuple(None if part is None else digest(None, part) for part in parts)
    sample = new._replace(table=new.table.knowing(groups, checked), weights=weights).take(is_used)
    return Cleaned(identity, sample, untouched if is_traced.any() else None)


def _origins(new: EncodedRows, hashes: Any, given: EncodedRows) -> Ints:
    """For each new row, its place among the given ones, or -1. An index tells copies apart."""
    old_hashes = _row_hashes(given)
    if isinstance(new.X, pd.DataFrame) and isinstance(given.X, pd.DataFrame):
        index = given.X.index[given.table.rows]
        if index.is_unique and index.nlevels == new.X.index.nlevels:
            places = index.get_indexer(new.X.index)
            if (places >= 0).all() and (old_hashes[places] == hashes).all():
                return places
    if len(hashes) == len(old_hashes) and (hashes == old_hashes).all():
        return np.arange(len(hashes), dtype=np.int32)
    places = _numbered(old_hashes, given.labels).get_indexer(_numbered(hashes, new.labels))
    distinct, first = np.unique(old_hashes, return_index=True)
    by_features = np.append(first, -1)[pd.Index(distinct).get_indexer(hashes)]
    return np.where(places >= 0, places, by_features)


def _numbered(hashes: Any, labels: Ints) -> pd.MultiIndex:
    nth = pd.Series(labels).groupby([hashes, labels]).cumcount()
    return pd.MultiIndex.from_arrays([hashes, labels, nth])


def _row_hashes(sample: EncodedRows) -> Any:
    values = sample.table.values
    values = np.where(np.isnan(values), np.nan, values)  # NaN has many bit patterns
    return pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
