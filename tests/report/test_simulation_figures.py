from pathlib import Path

import numpy as np
import pytest
from matplotlib.contour import ContourSet
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastcs import LMClassifier, Study, load_results, simulation_posterior
from fastcs.core.errors import InputError
from fastcs.report.figures.boundaries import first_fit
from fastcs.report.view import View

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
COSTS = np.array([[0.0, 2], [5, 0]])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    learners = {
        "$default": LMClassifier(),
        "LMRC": LMClassifier.paper("LMRC"),
        "logit": LogisticRegression(),
        "python only": make_pipeline(LogisticRegression()),
        "fails": LMClassifier(hidden=10_000),
    }
    study = Study(
        [{"minority": 0.3}, {"minority": 0.1}],
        learners,
        protocol="fresh",
        costs={"2-5": COSTS},
        noise_levels=[0, 0.1],
        train_size=400,
        repeats=2,
        seed=7,
    )
    out = tmp_path_factory.mktemp("study")
    with pytest.warns(UserWarning, match="'fails'"):
        study.run(1, out, progress=False)
    return load_results(out)


def legend(figure):
    return [entry.get_text() for entry in figure.legends[0].get_texts()]


@pytest.mark.parametrize("learner", ["$default", "LMRC", "logit"])
def test_a_replay_is_the_studys_own_first_fit(results, learner):
    view = View.of(results.folds, results.description).only(
        dataset="simulation 10%", noise_level=0.1
    )
    replay = first_fit(view, learner)
    decisions = replay.decisions(first_fit(view).test.X)
    fits = results.folds.set_index(["dataset", "learner", "noise_level", "repeat"])
    fit = fits.loc["simulation 10%", learner, 0.1, 0]
    assert COSTS[replay.test.y, decisions].mean() == pytest.approx(fit["cost"])
    assert (replay.train.y != replay.train.true_labels).mean() == pytest.approx(fit["actual_noise"])


def test_the_bayes_boundary_is_where_both_decisions_cost_the_same(results):
    (panel,) = results.plot("sample", dataset="simulation 10%").axes
    (boundary,) = panel.findobj(ContourSet)
    posterior = simulation_posterior(boundary.get_paths()[0].vertices, minority=0.1)
    assert posterior[:, 1] == pytest.approx(2 / 7, abs=0.015)
    assert sum(len(line.get_xdata()) for line in panel.lines) == 400


def test_boundaries_are_drawn_for_the_learners_that_can_be_made_again(results):
    figure = results.plot("boundaries", learner=["$default", "LMRC", "python only", "fails"])
    assert legend(figure)[:3] == [r"\$default", "LMRC", "Bayes boundary"]
    assert len(figure.axes[0].findobj(ContourSet)) == 3
    assert "10% noise" in figure.axes[0].get_title("left")
    with pytest.raises(InputError, match="a study file can describe"):
        results.plot("boundaries", learner="python only")


def test_the_minority_figure_shows_cost_over_the_bayes_limit(results):
    (panel,) = results.plot("minority", learner="LMRC", noise_level=0.1).axes
    cells = results.summary().query("learner == 'LMRC' and noise_level == 0.1")
    shares, ratios = panel.lines[0].get_data()
    assert shares == pytest.approx([0.1, 0.3])
    assert ratios[::-1] == pytest.approx((cells["cost"] / cells["bayes_cost"]).to_numpy())


@pytest.mark.parametrize("figure", ["sample", "boundaries", "minority"])
def test_other_studies_are_told_what_the_figure_needs(figure):
    results = Study(["wdbc"], {"logit": LogisticRegression()}, repeats=1).run(1, progress=False)
    with pytest.raises(InputError, match="simulation"):
        results.plot(figure)


def test_the_papers_experiment_gives_its_tables_and_figures(tmp_path):
    definition = (EXPERIMENTS / "thomas2015.toml").read_text()
    (tmp_path / "short.toml").write_text(definition.replace("repeats = 100", "repeats = 8"))
    results = Study.from_file(tmp_path / "short.toml").run(1, progress=False)
    cost = results.summary().set_index(["costs", "noise_level", "learner"])["cost"].sort_index()
    noisy = cost["2-10", 0.1]
    assert noisy["LMRC"] < 0.9 * noisy[["LM", "LMR", "LMC"]].min()
    assert results.to_latex("scores").count("Bayes limit") == 4
    assert len(results.plot("boundaries").axes) == 4


@pytest.mark.parametrize("name", ["noise", "imbalance", "real-data"])
def test_the_further_experiments_are_valid(name, data_folder):
    assert "'default'" in repr(Study.from_file(EXPERIMENTS / f"perceptron-{name}.toml"))
