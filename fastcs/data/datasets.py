"""The public data sets that have a name, and where each is found."""

from typing import NamedTuple


class Origin(NamedTuple):
    files: tuple[str, ...]
    openml_id: int


ORIGINS = {
    "adult": Origin(("adult.data", "adult.test", "adult.names"), 1590),
    "credit": Origin(("credit-a.arff",), 29),
    "german": Origin(("credit-g.arff",), 31),
    "hypothyroid": Origin(("hypothyroid.arff",), 57),
    "letter": Origin(("letter.arff",), 6),
    "segment": Origin(("segment.arff",), 36),
    "sick": Origin(("sick.arff",), 38),
    "soybean": Origin(("soybean.arff",), 42),
    "spambase": Origin(("spambase.data", "spambase.names"), 44),
    "vote": Origin(("vote.arff",), 56),
}
DATASET_NAMES = tuple(sorted([*ORIGINS, "simulation", "wdbc"]))
SIMULATION_ROWS = 1_000
