from pathlib import Path

import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from fastcs import CostTreeClassifier, LMClassifier, Study
from fastcs.core.errors import InputError
from fastcs.study.definitions import learner_definition, make_learner
from tests.study.helpers import assert_same_figures, blobs

EXPERIMENTS = sorted((Path(__file__).parents[2] / "experiments").glob("*.toml"))
WDBC = 'datasets = ["wdbc"]\n'


def from_text(folder, text):
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return Study.from_file(folder / "study.toml")


def test_a_file_gives_the_figures_of_the_same_study_in_python(tmp_path):
    X, y = blobs()
    X = X.round(3)
    X.assign(risk=y).to_csv(tmp_path / "loans.csv", index=False)
    text = """\ufeff
        datasets = [{ path = "loans.csv", target = "risk" }]
        noise = "TRC"
        noise_levels = [0, 0.1]
        repeats = 1

        [costs.bank]
        labels = ["good", "bad"]
        matrix = [[0, 1], [5, 0]]

        [learners.tree]
        kind = "tree"
        prune = false

        [learners.lmrc]
        kind = "lm"
        preset = "LMRC"
        max_iter = 3

        [learners.logit]
        kind = "sklearn"
        class = "LogisticRegression"
    """
    learners = {
        "tree": CostTreeClassifier(prune=False),
        "lmrc": LMClassifier.paper("LMRC").set_params(max_iter=3),
        "logit": LogisticRegression(),
    }
    costs = {"bank": {"bad": 5}}
    expected = Study({"loans": (X, y)}, learners, noise_levels=[0, 0.1], costs=costs, repeats=1)
    results = from_text(tmp_path, text).run()
    assert_same_figures(results, expected.run())
    assert_same_figures(from_text(tmp_path, results.description.to_toml()).run(), results)


def test_the_definition_of_a_fresh_study_reproduces_it(tmp_path):
    datasets = ["simulation", {"minority": 0.1}, {"name": "even", "minority": 0.5}]
    results = Study(datasets, protocol="fresh", train_size=50, cost_ratios=3, seed=7).run()
    again = from_text(tmp_path, results.description.to_toml()).run()
    assert_same_figures(again, results)
    assert again.description == results.description


@pytest.mark.parametrize(
    "learner",
    [
        LMClassifier(noise_rates=None),
        LMClassifier.paper("LMC"),
        RandomForestClassifier(max_features=None, bootstrap=False, class_weight={"bad": 2}),
        MLPClassifier([3, 2]),
    ],
)
def test_a_learner_survives_its_definition(learner):
    table = learner_definition(learner)
    assert make_learner(table.pop("kind"), table).get_params() == learner.get_params()


@pytest.mark.parametrize(
    "learner", [make_pipeline(LogisticRegression()), LogisticRegression(class_weight={1: 2})]
)
def test_what_toml_cannot_hold_is_marked_as_python(learner):
    assert list(learner_definition(learner)) == ["python"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'datasets' is missing"),
        ("datasets = [wdbc]", "no TOML file.*line 1"),
        ('datasets = [{ path = "a.csv", label = "y" }]', "unknown key 'label'"),
        ("datasets = [{ minority = 0.1, size = 5 }]", "'size' is out of place"),
        ('datasets = [{ name = "mine", python = "X and y" }]', "'mine' came from Python"),
        (WDBC + "noise_level = [0.1]", "unknown key 'noise_level'. Did you mean 'noise_levels'"),
        ('datasets = ["loans.csv"]', "There is no file .*loans.csv"),
        ('datasets = [{ path = 3, target = "y" }]', "path must be a file's name, not 3"),
        ('datasets = { both = ["wdbc", "sick"] }', "'both'.*not a list"),
        (
            WDBC + '[learners.t]\nkind = "sklearn"\nclass = "BaggingClassifier"\nestimator = "SVC"',
            "'estimator' parameter.*'SVC'",
        ),
        (WDBC + "colour = 1", "unknown key 'colour'. The keys are"),
        (WDBC + "noise_levels = [10]", "from 0 to 1, not 10"),
        (WDBC + 'learners = ["tree"]', r"\[learners.NAME\]"),
        (WDBC + "[learners.t]", r"\[learners.t\].*'kind' is missing"),
        (WDBC + '[learners.t]\nkind = "bush"', "not 'bush'"),
        (WDBC + '[learners.t]\nkind = "tree"\ndepth = 3', "no parameter 'depth'"),
        (WDBC + '[learners.t]\nkind = "tree"\ncost_method = "c6"', "'t'.*not 'c6'"),
        (WDBC + '[learners.t]\nkind = "tree"\nrepeats = 3', "'repeats' belongs to the study"),
        (WDBC + '[learners.t]\nkind = "tree"\ncosts = { M = 5 }', "gives every learner its costs"),
        (WDBC + '[learners.t]\nkind = "lm"\npreset = "LMX"', "'LMX'"),
        (WDBC + '[learners.t]\nkind = "sklearn"\nclass = "os.getcwd"', "'os.getcwd' is none of"),
        (WDBC + '[learners.t]\nkind = "sklearn"\nclass = "VotingClassifier"', "'estimators'"),
        (WDBC + '[costs.c]\nlabels = ["B", "M"]', r"\[costs.c\].*'matrix' is missing"),
        (WDBC + '[costs.c]\nlabels = ["B", "M"]\nmatrix = [[0, 1], [5]]', "2 rows"),
        (WDBC + '[costs.c]\nlabels = ["B", "M"]\nmatrix = [[0, nan], [5, 0]]', "finite"),
        (WDBC + '[costs.c]\nlabels = ["B", "M"]\nmatrix = [[0, "x"], [5, 0]]', "lacks"),
        (WDBC + "[costs.c]\nlabels = [0, 1]\nmatrix = [[0, 1], [5, 0]]", "labels are 'B', 'M'"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"study\.toml: .*{message}"):
        from_text(tmp_path, text)


def test_a_file_without_its_target_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,bad\n5,good\n")
    with pytest.raises(InputError, match="'a': the key 'target' is missing"):
        from_text(tmp_path, 'datasets = [{ path = "a.csv" }]')


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.name)
def test_every_experiment_is_a_valid_study(path, data_folder):
    assert "fits" in repr(Study.from_file(path))
