"""``--monotone COLUMN=up|down``: which learners take it, and what it means for a file."""

from collections.abc import Collection, Mapping, Sequence
from inspect import signature
from typing import Any

from fastcs.analysis.problem import Problem
from fastcs.cli.reading import print_notes
from fastcs.core.errors import InputError, listing, plain
from fastcs.data.schema import learn_schema
from fastcs.io.names import positions_of
from fastcs.learners.boost import monotone_directions
from fastcs.registry import LEARNERS, learner_class

_DIRECTIONS = {"up": 1, "down": -1}


def monotone_kinds(kinds: Collection[str]) -> list[str]:
    """Those of ``kinds`` that take the flag. It is a mistake if none does."""
    able = [kind for kind in LEARNERS if "monotone" in signature(learner_class(kind)).parameters]
    if found := [kind for kind in kinds if kind in able]:
        return found
    raise InputError(f"--monotone needs --learner {' or '.join(able)}, not {listing(kinds)}.")


def read_directions(assignments: Sequence[str], problem: Problem) -> dict[str, int]:
    """The parameter ``monotone``. Says on standard error how it was understood."""
    X, directions = problem.table.X, dict[str, int]()
    names = X.columns.tolist()
    for assignment in assignments:
        name, equals, word = (part.strip() for part in assignment.rpartition("="))
        if not equals or word.lower() not in _DIRECTIONS:
            raise InputError(f"--monotone {assignment!r} must be COLUMN=up or COLUMN=down.")
        found, direction = positions_of(name, names), _DIRECTIONS[word.lower()]
        if len(found) != 1:
            raise InputError(f"--monotone names {name!r}, but the features are {listing(names)}.")
        if directions.setdefault(names[found[0]], direction) != direction:
            raise InputError(f"--monotone gives {name!r} both up and down.")
    classes = problem.costs.index
    monotone_directions(directions, learn_schema(X[list(directions)])[0], len(classes))
    print_notes(direction_lines(directions, names, classes[-1]))
    return directions


def direction_lines(monotone: Mapping[Any, int], names: list[str], label: object) -> list[str]:
    return [
        f"As {key if isinstance(key, str) else names[key]!r} rises, the probability of "
        f"{plain(label)!r} never {'falls' if direction > 0 else 'rises'}."
        for key, direction in monotone.items()
        if direction
    ]
