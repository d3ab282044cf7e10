"""The parameters that the forest and the booster read alike."""

import numpy as np

from fastcs.core.errors import InputError, check_choice, check_number


def check_max_features(max_features: object) -> None:
    if isinstance(max_features, str):
        check_choice("max_features", max_features, ("sqrt", "log2"))
    elif isinstance(max_features, int | np.integer):
        check_number("max_features", max_features, 1, whole=True)
    elif max_features is not None:
        check_number("max_features, as a share,", max_features, 0, 1)


def columns_per_node(max_features: str | float | None, n_columns: int) -> int:
    if isinstance(max_features, int | np.integer):
        return min(int(max_features), n_columns)
    if isinstance(max_features, str):
        return max(1, int({"sqrt": np.sqrt, "log2": np.log2}[max_features](n_columns)))
    return max(1, int(n_columns * (1 if max_features is None else max_features)))


def check_n_jobs(n_jobs: object) -> None:
    if n_jobs is not None and not (isinstance(n_jobs, int) and n_jobs):
        raise InputError(f"n_jobs must be a number of threads or -1, not {n_jobs!r}.")
