"""Parsers of the flags of the form NAME=VALUE: ``--cost``, ``--capacity`` and the like."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, action_names, cost_table, read_cost
from fastcs.core.errors import InputError, about, listing
from fastcs.core.formulas import Formula
from fastcs.core.labels import Labels
from fastcs.core.noise import noise_matrix
from fastcs.io.matching import Vocabulary
from fastcs.kernels.common.arrays import Floats


def costs_by_label(
    assignments: Iterable[str], classes: Labels, actions: Actions = None
) -> CostTable:
    """Parse ``--cost``. A label's cost applies to every error on rows of that label."""
    actions = action_names(actions)
    vocabulary, given = Vocabulary([*classes.tolist(), *actions]), {}
    for assignment in assignments:
        name, cost = _cost_assignment(assignment, vocabulary, classes)
        if name in given:
            raise InputError(f"--cost names {name!r} twice.")
        given[name] = cost
    if free := [action for action in actions if action not in given]:
        raise InputError(f"The action {free[0]!r} needs a cost, such as --cost {free[0]}=12.")
    costs = {name: cost for name, cost in given.items() if name not in actions}
    costs |= {(label, action): given[action] for label in classes.tolist() for action in actions}
    return cost_table(costs, classes, actions)


def _cost_assignment(
    text: str, vocabulary: Vocabulary, classes: Labels
) -> tuple[Any, float | Formula]:
    # The label may be <=50K, and the formula may compare.
    splits = [(text[: sign.start()], text[sign.end() :]) for sign in re.finditer("=", text)]
    splits = [(label.strip(), cost) for label, cost in splits if label.strip() and cost.strip()]
    if not splits:
        raise InputError(
            f"--cost {text!r} must be LABEL=NUMBER or LABEL=FORMULA, such as "
            f"{f'{classes[0]}=2.5'!r}. In a shell, a formula or a label with < or > needs quotes."
        )
    for label, cost in reversed(splits):
        if (place := vocabulary.find(label)) is not None:
            with about(f"--cost {label}"):
                return vocabulary.values[place], read_cost(cost)
    label = next((label for label, _ in splits if label[-1] not in "<>"), splits[0][0])
    raise InputError(
        f"--cost names {label!r}, but the labels are {listing(classes, 30)}. "
        "Give --cost once for each label. Any other decision needs --action."
    )


def rates_by_label(assignments: Sequence[str], classes: Labels) -> Floats:
    """Parse ``--noise`` into a noise matrix. Labels that it does not name have no noise."""
    rates: dict[Hashable, float] = {}
    if [text.strip().lower() for text in assignments] == ["none"]:
        assignments = []
    for assignment in assignments:
        name, _, text = assignment.rpartition("=")  # the label may be <=50K
        rate = _number(text)
        if not name.strip() or np.isnan(rate):
            raise InputError(
                f"--noise {assignment!r} must be LABEL=RATE, such as {f'{classes[0]}=0.1'!r}, or "
                "else none and no other --noise."
            )
        if not 0 <= rate < 1:
            raise InputError(f"--noise {assignment!r} needs a share from 0 to below 1, as in 0.1.")
        if (label := find_named("--noise", name, classes)) in rates:
            raise InputError(f"--noise names {name!r} twice.")
        rates[label] = rate
    matrix = noise_matrix(rates, classes)
    if (matrix.diagonal() * (1 - 1e-9) <= (matrix * (1 - np.eye(len(matrix)))).max(axis=0)).any():
        raise InputError(
            "--noise is too high: at these rates, a label is no commoner in its own class than in "
            "another."
        )
    return matrix


def capacity_by_name(assignments: Iterable[str], decisions: Labels) -> dict[Hashable, float]:
    """Parse ``--capacity``. As in ``decide``, an int is a number of rows and a float a share."""
    capacity: dict[Hashable, float] = {}
    for assignment in assignments:
        name, _, text = assignment.rpartition("=")  # the name may be <=50K
        limit = _rows_or_share(text.strip()) if name else None
        if limit is None:
            example = pd.Index(decisions).tolist()[-1]
            raise InputError(
                f"--capacity {assignment!r} must give a whole number of rows or a share up to 1, "
                f"such as {f'{example}=200'!r}, {f'{example}=0.05'!r} or {f'{example}=5%'!r}."
            )
        decision = find_named("--capacity", name, decisions, "the model's decisions")
        if decision in capacity:
            raise InputError(f"--capacity names {name!r} twice.")
        capacity[decision] = limit
    return capacity


def shares_by_label(assignments: Iterable[str], classes: Labels) -> dict[Hashable, float]:
    """Parse ``--base-rate``."""
    shares = {}
    for label, text in by_name("--base-rate", assignments, classes, "LABEL=SHARE").items():
        if not 0 < (share := _number(text)) < 1:
            raise InputError(f"--base-rate needs a share such as 0.07 or 7%, not {text!r}.")
        shares[label] = share
    return shares


def by_name(flag: str, assignments: Iterable[str], known: Labels, form: str) -> dict[Hashable, str]:
    """The text that each assignment gives to one of the ``known`` labels or decisions."""
    texts = {}
    for name, text in (split_assignment(flag, assignment, form) for assignment in assignments):
        what = "the decisions" if form.startswith("DECISION") else "the labels"
        if (key := find_named(flag, name, known, what)) in texts:
            raise InputError(f"{flag} names {name!r} twice.")
        texts[key] = text
    return texts


def split_assignment(flag: str, assignment: str, form: str) -> tuple[str, str]:
    name, _, text = assignment.rpartition("=")  # the name may be <=50K
    if not (name.strip() and text.strip()):
        raise InputError(f"{flag} {assignment!r} must be {form}.")
    return name.strip(), text.strip()


def find_named(flag: str, name: str, values: Labels, what: str = "the labels") -> Any:
    """Return the one of ``values`` that the user means by ``name``, however it is spelt."""
    vocabulary = Vocabulary(pd.Index(values).tolist())
    position = vocabulary.find(name.strip())
    if position is None:
        raise InputError(f"{flag} names {name!r}, but {what} are {listing(values, 30)}.")
    return vocabulary.values[position]


def _rows_or_share(text: str) -> float | None:
    number = _number(text)
    if number.is_integer() and number >= 0 and not re.search("[.%]", text):
        return int(number)
    return number if 0 <= number <= 1 and text != "1.000" else None  # that may be a thousand


def _number(text: str) -> float:
    """Parse a number or a percentage. Any other text gives NaN."""
    text = text.strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return np.nan
