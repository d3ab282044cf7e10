"""A learner or a splitter from its kind and parameters, as a study file gives them, and back."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import all_estimators

from fastcs.core.errors import InputError, about, check_choice, listing, plain
from fastcs.learners.parameters import is_estimator
from fastcs.registry import all_kinds, kind_of, learner_class

KINDS = (*all_kinds(), "sklearn")
_SEARCHES = "GridSearchCV", "RandomizedSearchCV"


def make_learner(kind: str, parameters: Mapping[str, Any] | None = None) -> Any:
    """A new learner of a kind.

    Besides the learner's own ``parameters``, kind "sklearn" needs ``class``, the name of one of
    scikit-learn's classifiers, and kind "lm" may have ``preset``, one of Thomas's variants. An
    ``estimator`` may be a dict of its own ``kind`` and parameters.
    """
    check_choice("kind", kind, KINDS)
    given = dict(parameters or {})
    maker = _sklearn_class(given.pop("class", None)) if kind == "sklearn" else learner_class(kind)
    preset = given.pop("preset", None) if hasattr(maker, "paper") else None
    known = signature(maker).parameters
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"{maker.__name__} has no parameter {listing(unknown)}; it takes {listing(known, 40)}."
        )
    if absent := [n for n, p in known.items() if p.default is p.empty and n not in given]:
        raise InputError(f"{maker.__name__} needs the parameter {listing(absent)}.")
    if isinstance(inner := given.get("estimator"), Mapping):
        with about("estimator"):
            parameters_given = {key: value for key, value in inner.items() if key != "kind"}
            given["estimator"] = make_learner(inner.get("kind", ""), parameters_given)
    # False stands for None, which TOML lacks, wherever the default shows that no flag is meant.
    for name, value in given.items():
        if value is False and not isinstance(known[name].default, bool):
            given[name] = None
    return maker(**given) if preset is None else maker.paper(preset).set_params(**given)


def make_learner_with(kind: str, settings: Mapping[str, Any] | None = None, **usual: Any) -> Any:
    """``usual`` parameters, such as the seed, go to a learner only if it has them."""
    learner = make_learner(kind, settings)
    known = learner.get_params(deep=False).keys() - (settings or {}).keys()
    return learner.set_params(**{name: usual[name] for name in usual.keys() & known})


def _sklearn_class(name: object) -> Any:
    searches = {search: getattr(model_selection, search) for search in _SEARCHES}
    classifiers = dict(all_estimators("classifier")) | searches
    if not isinstance(name, str) or name not in classifiers:
        raise InputError(
            f'kind "sklearn" needs a class, and {name!r} is none of scikit-learn\'s classifiers: '
            f"{', '.join(classifiers)}."
        )
    return classifiers[name]


def learner_definition(learner: Any, *, keeps_costs: bool = False) -> dict[str, Any]:
    """The table of a study file that makes ``learner``, or its ``repr`` where none can."""
    maker, package = type(learner), type(learner).__module__.partition(".")[0]
    in_python = {"python": " ".join(repr(learner).split())}
    if kind := kind_of(learner):
        table: dict[str, Any] = {"kind": kind}
    elif package == "sklearn" and is_classifier(learner):
        table = {"kind": "sklearn", "class": maker.__name__}
    else:
        return in_python
    known = signature(maker).parameters
    for name, value in learner.get_params(deep=False).items():
        default = known[name].default if name in known else None
        if (name in ("costs", "actions") and not keeps_costs) or repr(value) == repr(default):
            continue
        if (value is None or value is False) and isinstance(default, bool) != (value is False):
            return in_python
        if name == "estimator" and is_estimator(value):
            table[name] = learner_definition(value)
            if "python" in table[name]:
                return in_python
            continue
        try:
            table["own_costs" if name == "costs" else name] = (
                False if value is None else toml_value(value)
            )
        except TypeError:
            return in_python
    return table


def is_own_learner(learner: Any) -> bool:
    """Whether it is one of fastcs's learners, and holds no other estimator and no function."""
    values = learner.get_params(deep=False).values()
    return bool(kind_of(learner)) and all(
        is_own_learner(value) if is_estimator(value) else not callable(value) for value in values
    )


def toml_value(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else plain(value)
    if isinstance(value, list | tuple):
        return [toml_value(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: toml_value(item) for key, item in value.items()}
    if isinstance(value, str | int | float):
        return value
    raise TypeError(f"TOML cannot hold {value!r}")


def make_splitter(table: dict[str, Any]) -> Any:
    """From a study file's table: ``class``, one of scikit-learn's, and its parameters."""
    given = dict(table)
    name = given.pop("class", None)
    maker = getattr(model_selection, name) if name in _splitter_names() else None
    if maker is None:
        raise InputError(f"class must be one of {', '.join(_splitter_names())}, not {name!r}.")
    try:
        return maker(**given)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def splitter_definition(cv: Any) -> dict[str, Any]:
    """The table of a study file that makes ``cv``, or its class's name where none can."""
    maker = type(cv)
    if maker.__module__.startswith("sklearn.") and maker.__name__ in _splitter_names():
        known = vars(cv) | getattr(cv, "cvargs", {})
        given = {name: known.get(name) for name in signature(maker).parameters}
        try:
            values = {name: toml_value(v) for name, v in given.items() if v is not None}
        except TypeError:
            pass
        else:
            return {"class": maker.__name__, **values}
    return {"python": maker.__name__}


def _splitter_names() -> list[str]:
    endings = "Fold", "Split", "Out"
    return [n for n in model_selection.__all__ if n.endswith(endings) and not n.startswith("Base")]
