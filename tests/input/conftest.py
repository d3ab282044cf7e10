from functools import partial

import pytest

from fastcs import CostForestClassifier, CostTreeClassifier, LMClassifier, NoiseAwareClassifier

LEARNERS = {
    "tree": CostTreeClassifier,
    "forest": partial(CostForestClassifier, n_estimators=20, random_state=0),
    "lm": partial(LMClassifier, hidden=3, noise_rates=None, max_iter=500, random_state=0),
    "noise_aware": partial(NoiseAwareClassifier, noise_rates=None, random_state=0),
}


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]
