"""The warnings before the cliff. Any warning that a test does not expect fails it."""

import pytest

from fastcs import CostTreeClassifier, NoiseAwareClassifier, SaturationWarning, Study
from tests.cleaning.samples import blobs, noisy_blobs

pytestmark = pytest.mark.filterwarnings("error")


def test_a_saturated_tree_names_the_class_and_the_remedy():
    X, y, true = noisy_blobs(300, 0.3)
    with pytest.warns(SaturationWarning, match="the class 1:.*NoiseAwareClassifier") as caught:
        CostTreeClassifier({1: 30}).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert set(CostTreeClassifier({1: 30}).fit(X, true).predict(X)) == {0, 1}


@pytest.mark.parametrize("dear", [0, 1])
def test_a_rate_past_break_even_is_named_with_the_remedy(dear):
    X, y, _ = noisy_blobs(400)
    words = rf"truly {1 - dear} are labelled {dear}.*break-even.* 9\.1%.*audit_labels"
    with pytest.warns(SaturationWarning, match=words) as caught:
        NoiseAwareClassifier(costs={dear: 10}, random_state=0).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(("level", "ratio"), [(0.2, 2), (0, 100)])
def test_a_rate_below_break_even_passes_in_silence(level, ratio):
    X, y, _ = noisy_blobs(150, level, gap=6)
    model = NoiseAwareClassifier(costs={1: ratio}, random_state=0).fit(X, y)
    assert model.noise_rates_.loc[0, 1] < 1 / (1 + ratio)


def test_a_study_marks_saturated_cells_and_does_not_warn():
    learners = {"tree": CostTreeClassifier(), "aware": NoiseAwareClassifier()}
    study = Study(
        {"blobs": blobs(450)}, learners, noise_levels=[0, 0.25], cost_ratios=20, repeats=1
    )
    cells = study.run(n_jobs=1, progress=False).summary()
    marked = cells.loc[cells["saturated"], ["learner", "noise_level"]]
    assert marked.to_numpy().tolist() == [["tree", 0.25]]
