"""What must be unchanged for stored fits to stand, as text that can be compared and shown."""

import platform
import re
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from inspect import isroutine
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs import __version__
from fastcs.core.errors import plain
from fastcs.core.frames import as_pandas
from fastcs.learners.parameters import cost_keys, is_estimator
from fastcs.study.design.datasets import OPTIONAL_DIGESTS, digest

_NO_EFFECT = ("n_jobs", "verbose", "pre_dispatch", "memory")
_MAX_DEPTH = 6
_MAX_SHOWN = 3
_MAX_TEXT = 80

# A part is the sampling, a learner, a data set or a cost matrix. Its name, in messages and in a
# store, follows from the keys that the cells which depend on it share.
_PART_NAMES = {
    (): "the study",
    ("learner",): "the learner {learner!r}",
    ("dataset",): "the data set {dataset!r}",
    ("dataset", "costs"): "the costs {costs!r} on {dataset!r}",
}


class Part(NamedTuple):
    cells: dict[str, str]
    identity: dict[str, str]

    @property
    def name(self) -> str:
        return _PART_NAMES[tuple(self.cells)].format_map(self.cells)


def part_names(cell: Mapping[str, Any]) -> set[str]:
    """The parts on which the cell with these keys depends."""
    return {name.format_map(cell) for name in _PART_NAMES.values()}


def difference(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """The changes in words, or "". A key on one side alone, such as a new parameter, is none."""
    if old:  # but for these, which a data set has only where they were given
        absent = dict.fromkeys(OPTIONAL_DIGESTS, "none")
        old, new = absent | dict(old), absent | dict(new)
    changes = [
        f"{key} was {_short(old[key])} and is now {_short(new[key])}"
        for key in new
        if key in old and old[key] != new[key]
    ]
    more = [f"{len(changes) - _MAX_SHOWN} more"] if len(changes) > _MAX_SHOWN else []
    return "; ".join(changes[:_MAX_SHOWN] + more)


def library_versions() -> dict[str, str]:
    libraries = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
    own = {"python": platform.python_version(), "fastcs": __version__}
    return own | {name: version(name) for name in libraries}


def learner_identity(estimator: Any) -> dict[str, str]:
    replaced = cost_keys(estimator)
    identity = {"the class": type(estimator).__name__}
    for key, value in estimator.get_params().items():
        if key not in replaced and key.rpartition("__")[2] not in _NO_EFFECT:
            # The parameters of a nested estimator have keys of their own.
            is_nested = is_estimator(value) or key.rpartition("__")[2] == "steps"
            identity[key] = _outline(value) if is_nested else _text(value)
    return identity


def _outline(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_outline, value))}]"
    return type(value).__name__ if is_estimator(value) else _text(value)


def _text(value: Any, depth: int = 0) -> str:
    """Like ``repr``, but complete, and the same in every process."""
    value, inner = as_pandas(plain(value)), partial(_text, depth=depth + 1)
    if isinstance(value, float) and value.is_integer() and value > 1:
        return repr(int(value))  # 1.0 stays apart from 1: "all features" is not "one feature"
    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value)
    if depth > _MAX_DEPTH or isinstance(value, np.random.RandomState | np.random.Generator):
        return type(value).__name__
    if isinstance(value, pd.DataFrame | pd.Series):
        return inner(value.to_dict())
    if isinstance(value, Mapping):
        return f"{{{', '.join(sorted(f'{inner(k)}: {inner(v)}' for k, v in value.items()))}}}"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(inner, value)))}}}"
    if isinstance(value, np.ndarray):
        return inner(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, type) or isroutine(value):
        return _routine_text(value)
    if is_estimator(value):
        return type(value).__name__ + inner(value.get_params(deep=False))
    state = {key: item for key, item in getattr(value, "__dict__", {}).items() if key[:2] != "__"}
    return type(value).__name__ + inner(state) if state else re.sub(r" at 0x\w+", "", repr(value))


def _routine_text(routine: Any) -> str:
    if routine.__name__ != "<lambda>":
        return routine.__name__
    code = routine.__code__
    return f"lambda {digest(_text([code.co_names, code.co_consts]), code.co_code)}"


def _short(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT - 1]}…"
