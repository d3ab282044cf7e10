"""What a user does today, as a decision for each row."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.decisions import Capacity
from fastcs.core.errors import InputError, about, listing, plain
from fastcs.core.frames import as_column, check_rows, without_columns
from fastcs.core.metrics import decisions_of, final_decider, final_step
from fastcs.core.number_columns import row_name
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Ints
from fastcs.learners.decider import Decider


def baseline_decisions(baseline: Any, X: Features, model: Decider, capacity: Capacity) -> Any:
    """A model's decisions, under ``capacity`` as far as it knows them. Anything else stays."""
    if not hasattr(baseline, "predict"):
        return baseline
    with about("The baseline"):
        if (decider := final_decider(baseline)) is not None and capacity:
            known = pd.Index(decider.cost_table_.decisions)
            own = {name: most for name, most in capacity.items() if name in known}
            return decider.decide(final_step(baseline, X)[1], own or None)
        seen = getattr(baseline, "feature_names_in_", ())
        hidden = [name for name in getattr(model, "_cost_only", list)() if name not in seen]
        return np.ravel(decisions_of(baseline, X if decider else without_columns(X, hidden)))


def encode_baseline(
    given: Any, X: Features, n_rows: int, decisions: Any, names: Mapping[Hashable, str]
) -> Ints:
    """Each row's decision, or one for all. It may go by the user's name for it."""
    code_of = {name: code for code, name in enumerate(pd.Index(decisions))}
    code_of = {name: code_of[decision] for decision, name in names.items()} | code_of
    known = f"the decisions are {listing(code_of, 30)}"
    if np.isscalar(given):
        if given not in code_of:
            raise InputError(
                f"baseline is {plain(given)!r}, but {known}. Give one of them, a model, or a "
                "column's values."
            )
        return np.full(n_rows, code_of[given], np.int32)
    if np.ndim(given := as_column(given)) != 1:
        raise InputError(
            f"baseline needs one decision for each row, not the shape {np.shape(given)}."
        )
    check_rows(X=X, baseline=given)
    cells = pd.Series(given)
    codes, found = pd.factorize(cells)
    decided = np.array([*(code_of.get(name, -1) for name in found), -1], np.int32)[codes]
    if len(wrong := np.flatnonzero(decided < 0)):
        name = "baseline" if cells.name is None else f"The baseline {cells.name!r}"
        cell = "missing" if codes[wrong[0]] < 0 else repr(plain(cells.iloc[wrong[0]]))
        raise InputError(f"{name} is {cell} at {row_name(cells, wrong[0])}, but {known}.")
    return decided
