"""The paper's study, held against the same study run with real C5.0."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastcs import Study

KEYS = ["dataset", "noise", "noise_level", "cleaning", "cost_ratio", "learner"]


@pytest.fixture(scope="module")
def summary(data_folder):
    path = Path(__file__).parents[2] / "experiments/zhu2007.toml"
    return Study.from_file(path).run().summary().set_index(KEYS).sort_index()


@pytest.fixture(scope="module")
def cells(summary, reference_folder):
    c50 = pd.read_csv(reference_folder / "noise-study-c50.csv")
    c50 = c50.assign(
        dataset=c50["dataset"].str.lower(),
        noise=c50["noise_model"].str.lower(),
        noise_level=c50["intended_noise"],
        cleaning=c50["train_set"].map({"noisy": "none", "cleansed": "oracle"}),
        cost_ratio=c50["r"].astype(float),
        learner=c50["cost_method"],
    )
    return c50.merge(summary.reset_index(), on=KEYS, suffixes=("_c50", ""))


@pytest.mark.parametrize("learner", ["c5", "instance_weight"])
def test_costs_agree_with_c50(cells, learner):
    cells = cells[cells["learner"] == learner]
    assert len(cells) == 288
    gap = (cells["cost"] - cells["cost_mean"]).abs()
    error = np.hypot(cells["cost_se"], cells["cost_se_repeats"])
    assert ((gap <= 0.15 * cells["cost_mean"]) | (gap <= 3 * error)).mean() >= 0.95


def test_actual_noise_agrees_with_c50(cells):
    np.testing.assert_allclose(cells["actual_noise"], cells["actual_noise_c50"], atol=0.015)


@pytest.mark.parametrize(("dataset", "cost"), [("wdbc", 62.7), ("sick", 93.9)])
def test_cost_saturates_where_the_paper_says(summary, dataset, cost):
    cell = summary.loc[dataset, "trc", 0.5, "none", 10, "c5"]
    assert cell["cost"] == pytest.approx(cost, abs=0.1)
    assert cell["saturated"]
