"""The parts of a study, and what can be read of each: its parameters and its source text.

A part is a learner, a data set, a cost matrix, a noise model, a cleaning arm, a metric, or the way
in which rows are sampled. Stored fits stand only while their parts are unchanged. What no reading
shows, such as a global constant or a library's algorithm, is left to `fastcs.study.probes`.
"""

import ast
import hashlib
import linecache
import platform
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from inspect import isroutine, unwrap
from types import FunctionType
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

import fastcs
from fastcs.core.errors import plain
from fastcs.core.frames import as_pandas
from fastcs.learners.parameters import cost_keys, is_estimator
from fastcs.study.parcel import is_users_file

# The keys of an identity that a part has only where the user asked for what they describe.
ROW_DIGESTS = [
    f"the digest of the {entries}"
    for entries in ("row weights", "groups", "times", "checked labels", "labels that learners see")
]
INPUT, DECIDES, OWN_COSTS = "the choice of input", "the rule of decision", "the choice of costs"
TEST_NOISE, GIVEN_FOLDS = "test_noise", "the digest of the folds from cv"
TUNING, TOLD_RATES = "the tuning on the costs", "the choice of noise rates"
_OPTIONAL = [*ROW_DIGESTS, INPUT, DECIDES, OWN_COSTS, TEST_NOISE, GIVEN_FOLDS, TUNING, TOLD_RATES]

_NO_EFFECT = ("n_jobs", "verbose", "pre_dispatch", "memory")
_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
_MAX_DEPTH = 6
_MAX_SHOWN = 3
_MAX_TEXT = 80
_PART_NAMES = {
    (): "the study",
    ("learner",): "the learner {learner!r}",
    ("dataset",): "the data set {dataset!r}",
    ("dataset", "costs"): "the costs {costs!r} on {dataset!r}",
    ("noise",): "the noise {noise!r}",
    ("cleaning",): "the cleaning {cleaning!r}",
    ("metric",): "the metric {metric!r}",
}


@dataclass
class Part:
    """A store's record of a part. A fit belongs to the ``edition`` that its run had."""

    identity: dict[str, str]
    edition: str = field(default_factory=lambda: uuid4().hex[:16])
    probes: list[dict[str, Any]] = field(default_factory=list)


def part_name(**keys: str) -> str:
    """The name, in messages and in a store, of the part that the cells with these keys share."""
    return _PART_NAMES[tuple(keys)].format_map(keys)


def parts_of(cell: tuple[Any, ...]) -> list[str]:
    """The names of the parts on which a cell depends. At level 0, its noise model is not one."""
    dataset, learner, noise, level, costs, cleaning, _ = cell
    names = [
        part_name(),
        part_name(dataset=dataset),
        part_name(dataset=dataset, costs=costs),
        part_name(learner=learner),
        part_name(cleaning=cleaning),
    ]
    return [*names, part_name(noise=noise)] if level else names


def difference(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """The changes in words, or "". A key on one side alone, such as a new parameter, is none."""
    if old:
        absent = dict.fromkeys(_OPTIONAL, "none")
        old, new = absent | dict(old), absent | dict(new)
    changes = [
        f"{key} was {_short(old[key])} and is now {_short(new[key])}"
        for key in new
        if key in old and old[key] != new[key]
    ]
    more = [f"{len(changes) - _MAX_SHOWN} more"] if len(changes) > _MAX_SHOWN else []
    return "; ".join(changes[:_MAX_SHOWN] + more)


def digest(header: object, content: Any = b"") -> str:
    found = hashlib.sha256(repr(header).encode())
    found.update(content)
    return found.hexdigest()[:16]


def learner_identity(estimator: Any, *, keeps_costs: bool = False) -> dict[str, str]:
    replaced = [] if keeps_costs else cost_keys(estimator)
    identity = {"the class": type(estimator).__name__} | _source("its class", type(estimator))
    for key, value in estimator.get_params().items():
        name = key.rpartition("__")[2]
        if key not in replaced and name not in _NO_EFFECT:
            # The parameters of a nested estimator have keys of their own.
            identity[key] = (
                _outline(value) if is_estimator(value) or name == "steps" else _text(value)
            )
            identity |= _source(key, value)
            if is_estimator(value) and (fitted := _fitted_arrays(value)):
                identity[f"the digest of what {key} has learned"] = digest(None, fitted)
    return identity


def function_identity(function: Any) -> dict[str, str]:
    """A function's data, such as a ``partial``'s arguments, counts by its effect on the probe."""
    return {"it": "a function"} | _source("the function", function)


def library_versions(used: Iterable[Any] = ()) -> dict[str, str]:
    """Also of the packages from which the learners and functions in ``used`` come, at any depth."""
    versions = {"python": platform.python_version(), "fastcs": fastcs.__version__}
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
    module = sys.modules.get(package)
    try:
        return {package: version(package)}
    except PackageNotFoundError:
        is_installed = not is_users_file(getattr(module, "__file__", None) or "")
        if is_installed and (names := packages_distributions().get(package)):
            return {name: version(name) for name in names}
    return {package: str(vars(module)["__version__"])} if hasattr(module, "__version__") else {}


def _source(subject: str, value: Any) -> dict[str, str]:
    """A digest of the text of a user's function, or of the methods of a user's class."""
    while isinstance(value, partial):
        value = value.func
    if isroutine(value):
        members = [value]
    elif isinstance(value, type) or callable(value) or is_estimator(value):
        classes = (value if isinstance(value, type) else type(value)).__mro__
        members = [member for maker in classes for _, member in sorted(vars(maker).items())]
    else:
        return {}
    functions = (unwrap(getattr(m, "__func__", m)) for m in members if isroutine(m))
    codes = [function.__code__ for function in functions if isinstance(function, FunctionType)]
    texts = [
        _functions_in("".join(linecache.getlines(code.co_filename))).get(
            (code.co_firstlineno, code.co_name)
        )
        for code in codes
        if is_users_file(code.co_filename)
    ]
    return {f"the digest of the source of {subject}": digest(texts)} if any(texts) else {}


@lru_cache(16)
def _functions_in(source: str) -> dict[tuple[int, str], str | None]:
    """Each function's text without comments and docstring, by its first line and its name.

    Two lambdas on one line cannot be told apart, and have None.
    """
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # as of a notebook's cell with magic commands
        return {}
    texts: dict[tuple[int, str], str | None] = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            body = node.body[1:] if ast.get_docstring(node) else node.body
            first_line = min([node.lineno, *(mark.lineno for mark in node.decorator_list)])
            texts[first_line, node.name] = "\n".join(map(ast.unparse, [node.args, *body]))
        elif isinstance(node, ast.Lambda):
            key = node.lineno, "<lambda>"
            texts[key] = None if key in texts else ast.unparse(node)
    return texts


def _fitted_arrays(estimator: Any) -> bytes:
    """In single precision, so that training it again on another processor is no change."""
    fitted = (v for name, v in sorted(vars(estimator).items()) if name.endswith("_"))
    arrays = (v for v in fitted if isinstance(v, np.ndarray) and v.dtype.kind in "fiub")
    return b"".join(array.astype("<f4").tobytes() for array in arrays)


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
    if isinstance(value, Namespace):  # which may hold a shard's number; the probe sees the rest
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
        return value.__name__
    if is_estimator(value):
        return type(value).__name__ + inner(value.get_params(deep=False))
    state = {key: item for key, item in getattr(value, "__dict__", {}).items() if key[:2] != "__"}
    return type(value).__name__ + inner(state) if state else re.sub(r" at 0x\w+", "", repr(value))


def _short(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT - 1]}…"
