"""Learners by the names that study files and commands give them."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

from sklearn.utils import all_estimators

import fastcs
from fastcs.core.errors import InputError, check_choice, listing

# Each kind's public class, which is imported on first use.
FASTCS_KINDS = {
    "tree": "CostTreeClassifier",
    "lm": "LMClassifier",
    "forest": "CostForestClassifier",
    "noise_aware": "NoiseAwareClassifier",
}
KINDS = (*FASTCS_KINDS, "sklearn")


def make_learner(kind: str, parameters: Mapping[str, Any] | None = None) -> Any:
    """A new learner of a kind.

    Besides the learner's own ``parameters``, kind "sklearn" needs ``class``, the name of one of
    scikit-learn's classifiers, and kind "lm" may have ``preset``, one of Thomas's variants.
    """
    check_choice("kind", kind, KINDS)
    given = dict(parameters or {})
    if kind == "sklearn":
        maker = _sklearn_class(given.pop("class", None))
    else:
        maker = getattr(fastcs, FASTCS_KINDS[kind])
    preset = given.pop("preset", None) if kind == "lm" else None
    known = signature(maker).parameters
    if unknown := [name for name in given if name not in known]:
        raise InputError(
            f"{maker.__name__} has no parameter {listing(unknown)}; it takes {listing(known, 40)}."
        )
    if absent := [n for n, p in known.items() if p.default is p.empty and n not in given]:
        raise InputError(f"{maker.__name__} needs the parameter {listing(absent)}.")
    # False stands for None, which TOML lacks, wherever the default shows that no flag is meant.
    for name, value in given.items():
        if value is False and not isinstance(known[name].default, bool):
            given[name] = None
    return maker(**given) if preset is None else maker.paper(preset).set_params(**given)


def _sklearn_class(name: object) -> Any:
    classifiers = dict(all_estimators("classifier"))
    if not isinstance(name, str) or name not in classifiers:
        raise InputError(
            f'kind "sklearn" needs a class, and {name!r} is none of scikit-learn\'s classifiers: '
            f"{', '.join(classifiers)}."
        )
    return classifiers[name]
