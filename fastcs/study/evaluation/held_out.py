"""A comparison's winner, evaluated on the predictions that it made for held-out rows."""

from typing import NamedTuple

from fastcs.study.evaluation.measures import Measures


class Winner(NamedTuple):
    kind: str
    measures: Measures
