"""What must be unchanged for stored fits to stand, as text that can be compared and shown."""

import platform
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from inspect import isroutine
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs import __version__
from fastcs.core.errors import plain
from fastcs.core.frames import as_pandas
from fastcs.learners.parameters import cost_keys, is_estimator
from fastcs.study.design.code_digest import NO_EFFECT, is_library, user_code_digest
from fastcs.study.design.datasets import OPTIONAL_DIGESTS, digest

INPUT, DECIDES, OWN_COSTS = "the choice of input", "the rule of decision", "the choice of costs"
TEST_NOISE, GIVEN_FOLDS = "test_noise", "the digest of the folds from cv"
_OPTIONAL = [*OPTIONAL_DIGESTS, INPUT, DECIDES, OWN_COSTS, TEST_NOISE, GIVEN_FOLDS]
_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
_MAX_DEPTH = 6
_MAX_SHOWN = 3
_MAX_TEXT = 80

# A part is the sampling, a learner, a data set, and so on. Its name, in messages and in a store,
# follows from the keys that the cells which depend on it share.
_PART_NAMES = {
    (): "the study",
    ("learner",): "the learner {learner!r}",
    ("dataset",): "the data set {dataset!r}",
    ("dataset", "costs"): "the costs {costs!r} on {dataset!r}",
    ("noise",): "the noise {noise!r}",
    ("cleaning",): "the cleaning {cleaning!r}",
    ("metric",): "the metric {metric!r}",
}
# The first release stored no part for these, whose names could mean nothing else.
IMPLIED_PARTS = {
    _PART_NAMES[axis,].format_map({axis: name}): {"it": repr(name)}
    for axis, names in (
        ("noise", ("trc", "prc")),
        ("cleaning", ("none", "oracle", "consensus", "majority", "cost_guided")),
    )
    for name in names
}


class Part(NamedTuple):
    cells: dict[str, str]
    identity: dict[str, str]

    @property
    def name(self) -> str:
        return _PART_NAMES[tuple(self.cells)].format_map(self.cells)


def part_names(cell: Mapping[str, Any]) -> set[str]:
    """The parts on which the cell with these keys depends."""
    unused = ("metric",) if cell["noise_level"] else ("metric", "noise")
    return {
        name.format_map(cell)
        for keys, name in _PART_NAMES.items()
        if not keys or keys[0] not in unused
    }


def difference(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """The changes in words, or "". A key on one side alone, such as a new parameter, is none."""
    if old:  # but for these, which a part has only where they were given
        absent = dict.fromkeys(_OPTIONAL, "none")
        old, new = absent | dict(old), absent | dict(new)
    changes = [
        f"{key} was {_short(old[key])} and is now {_short(new[key])}"
        for key in new
        if key in old and old[key] != new[key]
    ]
    more = [f"{len(changes) - _MAX_SHOWN} more"] if len(changes) > _MAX_SHOWN else []
    return "; ".join(changes[:_MAX_SHOWN] + more)


def library_versions(used: Iterable[Any] = ()) -> dict[str, str]:
    """Also of the packages from which the learners and functions in ``used`` come, at any depth."""
    versions = {"python": platform.python_version(), "fastcs": __version__}
    for name in _LIBRARIES:
        versions |= _package_versions(name)
    packages = {module.partition(".")[0] for module in _modules(list(used))}
    for package in sorted(packages - {"fastcs", "sklearn", *versions, *sys.stdlib_module_names}):
        versions |= _package_versions(package)
    return versions


def _modules(value: Any, depth: int = 0) -> Iterator[str]:
    inner: Iterable[Any] = ()
    if is_estimator(value):
        yield from (maker.__module__ for maker in type(value).__mro__)
        inner = value.get_params(deep=False).values()
    elif isinstance(value, partial):
        inner = [value.func]
    elif callable(value):
        yield getattr(value, "__module__", None) or "builtins"
    elif isinstance(value, Mapping | list | tuple):
        inner = value.values() if isinstance(value, Mapping) else value
    for item in inner if depth < 4 * _MAX_DEPTH else ():
        yield from _modules(item, depth + 1)


@cache  # each look-up searches the disk
def _package_versions(package: str) -> dict[str, str]:
    """Under the name by which it is installed. A user's script has none."""
    try:
        return {package: version(package)}
    except PackageNotFoundError:
        if is_library(package) and (names := packages_distributions().get(package)):
            return {name: version(name) for name in names}
    own = getattr(sys.modules.get(package), "__version__", None)
    return {} if own is None else {package: str(own)}


def learner_identity(estimator: Any, *, keeps_costs: bool = False) -> dict[str, str]:
    replaced = [] if keeps_costs else cost_keys(estimator)
    identity, code = {"the class": type(estimator).__name__}, {"its class": type(estimator)}
    for key, value in estimator.get_params().items():
        if key not in replaced and key.rpartition("__")[2] not in NO_EFFECT:
            # The parameters of a nested estimator have keys of their own.
            is_nested = is_estimator(value) or key.rpartition("__")[2] == "steps"
            identity[key] = _outline(value) if is_nested else _text(value)
            code[key] = type(value) if is_nested else value
    digests = {f"the digest of the code of {key}": user_code_digest(v) for key, v in code.items()}
    return identity | {key: found for key, found in digests.items() if found}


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
