"""``fastcs warm-up``: all compiling now, so that no later command waits for it."""

from fastcs.cli.flags import Jobs
from fastcs.core.errors import InputError


def warm_up(jobs: Jobs = -1) -> None:
    """Compile every kernel, for a container image or a cluster's workers."""
    from joblib import effective_n_jobs

    from fastcs.kernels.jit.compiler import backend
    from fastcs.warm_up import warm_up

    if not backend.CACHE_FOLDER:
        raise InputError("No folder can keep the kernels. Set NUMBA_CACHE_DIR to a writable one.")
    print("Compiling kernels ...", flush=True)
    warm_up(effective_n_jobs(jobs))
    print(f"All are in {backend.CACHE_FOLDER}")
