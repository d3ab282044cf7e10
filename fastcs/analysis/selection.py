"""A part of a study's results, chosen by the values of its keys."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.analysis.folds import cell_keys
from fastcs.analysis.methods import method_names
from fastcs.core.errors import InputError, check_choice, listing
from fastcs.study.description import Description
from fastcs.study.grid import AXES, Grid

NUMERIC_KEYS = ("noise_level", "cost_ratio", "train_size")
_LISTED_IN = {  # the entry of a study's definition that lists a key's values
    "learner": "learners",
    "noise": "noise",
    "noise_level": "noise_levels",
    "costs": "costs",
    "cost_ratio": "cost_ratios",
    "cleaning": "cleaning",
    "train_size": "train_sizes",
}


def matching(cells: pd.DataFrame, wanted: Mapping[str, Any]) -> NDArray[np.bool_]:
    """The rows whose keys have these values. Each is one value or a list, and must occur."""
    is_kept = np.ones(len(cells), dtype=bool)
    for key, values in wanted.items():
        check_choice("A keyword that selects cells", key, [*cell_keys(cells), "method"])
        column = method_names(cells) if key == "method" and key not in cells else cells[key]
        known = column.dropna().unique().tolist()
        asked = list(values) if pd.api.types.is_list_like(values) else [values]
        found = [_nearest(value, known) if key in NUMERIC_KEYS else value for value in asked]
        if unknown := [value for value in found if value not in known]:
            raise InputError(f"No cell has {key} {listing(unknown)}, only {listing(known)}.")
        is_kept &= column.isin(found).to_numpy()
    return is_kept


def select(
    folds: pd.DataFrame, study: Description, wanted: Mapping[str, Any]
) -> tuple[pd.DataFrame, Description]:
    """``Results.select``: the fits, and the description of a study of their cells alone."""
    if not wanted:
        return folds.copy(), study
    kept = folds[matching(folds, wanted)].reset_index(drop=True)
    if kept.empty:
        raise InputError(f"No fit has those values of {listing(wanted)} together.")
    cells = kept[cell_keys(kept)].drop_duplicates()
    if len(folds) < study.n_fits:  # cells that are yet to run belong to the selection too
        planned = _planned_cells(study, folds)
        cells = planned[matching(planned, wanted)]
    return kept, _narrowed(study, cells)


def _nearest(value: Any, known: list[float]) -> Any:
    """So that 0.3 finds the 0.30000000000000004 of ``np.arange``."""
    if isinstance(value, float) and value not in known:
        return next((number for number in known if np.isclose(number, value, 1e-9, 0)), value)
    return value


def _planned_cells(study: Description, folds: pd.DataFrame) -> pd.DataFrame:
    cells = pd.DataFrame(dict(zip(AXES, keys, strict=True)) for keys in Grid(study).cells)
    pairs = zip(cells["dataset"], cells["costs"], strict=True)
    ratios = [study.datasets[dataset].costs[name].ratio for dataset, name in pairs]
    return cells.assign(cost_ratio=np.array(ratios, dtype=float))[cell_keys(folds)]


def _narrowed(study: Description, cells: pd.DataFrame) -> Description:
    costs = cells.groupby("dataset", sort=False)["costs"].agg(set).to_dict()
    datasets = {
        name: replace(data, costs={k: v for k, v in data.costs.items() if k in costs[name]})
        for name, data in study.datasets.items()
        if name in costs
    }
    entries = zip(study.datasets, study.definition["datasets"], strict=True)
    definition = study.definition | {"datasets": [e for name, e in entries if name in datasets]}
    for key, entry in _LISTED_IN.items():
        if entry in definition:
            listed, present = definition[entry], set(cells[key])
            kept = [value for value in listed if value in present]
            if not kept:  # the remaining data sets have costs of their own
                del definition[entry]
            else:
                definition[entry] = {k: listed[k] for k in kept} if type(listed) is dict else kept
    if "methods" in definition:
        pairs = cells[["learner", "cleaning"]].drop_duplicates().to_numpy().tolist()
        definition["methods"] = [pair for pair in definition["methods"] if pair in pairs]
    n_fits = len(cells) * study.folds * study.repeats
    return replace(study, definition=definition, datasets=datasets, n_fits=n_fits)
