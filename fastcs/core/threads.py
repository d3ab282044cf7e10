"""``n_jobs``, as scikit-learn reads it."""

import joblib

from fastcs.core.errors import InputError, check_number


def count_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    check_number("n_jobs", n_jobs, -1_024, 1_024, whole=True)
    if n_jobs == 0:
        raise InputError("n_jobs must be a number of threads, or -1 for one per core, not 0.")
    return int(n_jobs) if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
