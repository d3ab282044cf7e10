import math

import pytest


@pytest.fixture(autouse=True, scope="session")
def _studies_stay_on_threads():
    """Or a busy machine would decide which tests start worker processes. Some ask for them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastcs.study.dispatch.START_SECONDS", math.inf)
        yield
