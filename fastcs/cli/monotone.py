"""``--monotone COLUMN=up:LABEL``: which learners take it, and what it means for a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from inspect import signature
from typing import Any

from fastcs.analysis.problem import Problem
from fastcs.cli.assignments import find_named
from fastcs.cli.reading import print_notes
from fastcs.core.errors import InputError, listing, plain
from fastcs.data.schema import learn_schema
from fastcs.io.names import positions_of
from fastcs.learners.monotone import last_class_direction, monotone_directions
from fastcs.registry import LEARNERS, learner_class

_DIRECTIONS = {"up": 1, "down": -1}
_ASSIGNMENT = re.compile(r"(.+?)\s*=\s*(up|down)\s*(?::(.+))?", re.IGNORECASE)


def monotone_kinds(kinds: Collection[str]) -> list[str]:
    """Return those of ``kinds`` that take the flag, or raise an error if none does."""
    able = [kind for kind in LEARNERS if "monotone" in signature(learner_class(kind)).parameters]
    if found := [kind for kind in kinds if kind in able]:
        return found
    raise InputError(f"--monotone needs --learner {' or '.join(able)}, not {listing(kinds)}.")


def read_directions(assignments: Sequence[str], problem: Problem) -> dict[str, int]:
    """Parse the flag into ``monotone``, and say on standard error how it was understood."""
    X, directions = problem.features, dict[str, int]()
    names, classes = X.columns.tolist(), problem.costs.index
    for assignment in assignments:
        if not (parts := _ASSIGNMENT.fullmatch(assignment.strip())):
            raise InputError(
                f"--monotone {assignment!r} must be COLUMN=up or COLUMN=down, followed by the "
                f"label that it concerns, as in {f'{names[0]}=up:{classes[0]}'!r}."
            )
        name, word, label = parts.groups()
        found, direction = positions_of(name, names), _DIRECTIONS[word.lower()]
        if label is not None and find_named("--monotone", label, classes) != classes[-1]:
            direction = -direction  # the learners' directions concern the last class
        if len(found) != 1:
            raise InputError(f"--monotone names {name!r}, but the features are {listing(names)}.")
        if directions.setdefault(names[found[0]], direction) != direction:
            raise InputError(f"--monotone gives {name!r} both up and down.")
    monotone_directions(directions, learn_schema(X[list(directions)])[0], classes)
    print_notes(direction_lines(directions, names, classes))
    return directions


def direction_lines(monotone: Mapping[Any, Any], names: list[str], classes: Any) -> list[str]:
    return [
        f"As {key if isinstance(key, str) else names[key]!r} rises, the probability of "
        f"{plain(classes[-1])!r} never {'falls' if direction > 0 else 'rises'}. That of "
        f"{plain(classes[0])!r} never {'rises' if direction > 0 else 'falls'}."
        for key, entry in monotone.items()
        if (direction := last_class_direction(entry, classes))
    ]
