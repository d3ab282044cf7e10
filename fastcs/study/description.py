"""What a study was, as plain values: all that a report needs besides the table of fits."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tomli_w


def prediction_type(n_classes: int) -> np.dtype[Any]:
    """One test row of a fit's kept predictions. Its probabilities are NaN where there are none."""
    codes = [("row", "<i4"), ("true", "<i2"), ("decided", "<i2")]
    return np.dtype([*codes, ("proba", "<f8", (n_classes,))])


@dataclass(frozen=True)
class CostsDescription:
    """One cost matrix, on one data set."""

    matrix: list[list[float]]  # true × predicted, in the order of the data set's classes
    ratio: float | None  # None for a named matrix
    positive: int  # the position of the class that false alarms and misses refer to
    saturation_cost: float  # per row, of the best constant answer (Eq. 5 of Zhu et al.)
    break_even_rate: float  # the least flip rate at which one class is given up for another
    bayes_cost: float | None  # the least cost per row of any learner; known for the simulation
    is_plain: bool = True  # False where ``matrix`` is a mean, or lacks the actions
    drawn: list[list[list[float]]] | None = None  # each repeat's matrix, where costs are random


@dataclass(frozen=True)
class DatasetDescription:
    n_rows: int  # under the fresh protocol, of one training and one test sample together
    n_columns: int
    n_train: int  # rows per fit, on average, before any cleaning
    n_test: int
    classes: list[Any]  # sorted; text, numbers or booleans
    shares: list[float]  # of each class, before any noise
    fingerprint: str  # a digest of the columns, values and labels
    costs: dict[str, CostsDescription]  # by the name in the ``costs`` column
    split_by: str = "rows"  # or "groups" or "time"; under ``cv``, "splitter" or "fixed"
    test_shares: list[float] | None = None  # the mean over folds, where they are not stratified
    period_rows: list[int] | None = None  # under time, each fold's test rows, by which it counts
    periods: list[str] | None = None  # and the times that it tests
    class_type: str | None = None  # the dtype of dates or durations, whose ``classes`` are text

    @property
    def has_fixed_folds(self) -> bool:
        """Whether every repeat tests the same rows."""
        return self.split_by in ("time", "fixed")


@dataclass(frozen=True)
class Description:
    """A study's definition, its data and what it ran on. Every dict is in the study's order."""

    # The keys of a study file: datasets, learners, noise, noise_levels, cleaning, seed, and so on.
    # Data and learners that only Python can express appear as {"python": "a description"}.
    definition: dict[str, Any]
    protocol: str  # "cv", or "fresh" for new samples in each repeat
    folds: int  # per repeat; 1 under the fresh protocol
    repeats: int
    n_fits: int  # the rows of ``Results.folds`` once the study is finished
    datasets: dict[str, DatasetDescription]
    versions: dict[str, str]  # of Python, fastcs and the libraries that figures depend on
    metrics: dict[str, int] = field(default_factory=dict)  # 1 where lower is better, else -1
    shard: tuple[int, int] | None = None  # its number and their count, where only a part was run
    shards_in_turn: bool = False  # whether the shard has the fits that fastcs 0.1 dealt to it

    def built_in(self, axis: str, name: str) -> str | None:
        """What a name on the axis "noise" or "cleaning" stands for; None for the user's own."""
        entries = self.definition.get(axis)
        entry = entries[name] if isinstance(entries, dict) else name
        return entry if isinstance(entry, str) else None

    @property
    def has_filters(self) -> bool:
        """Whether any cleaning takes time."""
        arms = {self.built_in("cleaning", name) for name in self.definition.get("cleaning", ())}
        return bool(arms - {"none", "oracle"})

    def to_toml(self) -> str:
        """The definition, as the text of a study file."""
        return tomli_w.dumps(self.definition)
