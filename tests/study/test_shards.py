import shutil
from argparse import Namespace

import pandas as pd
import pytest

from fastcs import load_results, merge_results
from fastcs.core.errors import InputError
from tests.study.helpers import (
    FITS,
    Probe,
    Stump,
    assert_same_figures,
    batch_sizes,
    blobs,
    execute,
    small_study,
)

pytestmark = pytest.mark.filterwarnings("error")


def run_shards(study, folder, count):
    folders = [folder / str(number) for number in range(1, count + 1)]
    return folders, [study.run(1, f, shard=(i, count)) for i, f in enumerate(folders, 1)]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    run_shards(small_study(), folder, 3)
    return folder


@pytest.fixture
def folders(stored, tmp_path):
    return [shutil.copytree(stored / name, tmp_path / name) for name in "123"]


@pytest.mark.parametrize("count", [1, 5])
def test_merged_shards_are_the_whole_run_and_share_its_work(tmp_path, count):
    study = small_study(
        datasets={"a": blobs(), "b": blobs(90, seed=1)},
        metrics={"auc": "roc_auc", "mine": lambda true, decided, proba: proba[:, 0].std()},
        keep_predictions=True,
        train_sizes=[0.5, 1.0],
    )
    FITS.clear()
    whole, n_fitted = study.run(1), len(FITS)
    folders, parts = run_shards(study, tmp_path, count)
    assert len(FITS) == 2 * n_fitted
    assert sum(len(part.folds) for part in parts) == len(whole.folds)
    assert all(set(part.folds["dataset"]) == {"a", "b"} for part in parts)
    out = tmp_path / "all"
    for merge in (
        lambda: merge_results(folders[::-1]),
        lambda: merge_results(folders, out),
        lambda: merge_results(folders, out),
        lambda: load_results(out),
        lambda: study.run(1, out),
    ):
        merged = merge()
        assert_same_figures(merged, whole)
        pd.testing.assert_frame_equal(merged.predictions, whole.predictions)
        assert merged.description == whole.description
    assert len(FITS) == 2 * n_fitted


def test_empty_shards_and_failed_fits_merge_too(tmp_path):
    learners = {"stump": Stump(), "broken": Probe(lambda X, y: 1 / 0)}
    study = small_study(learners=learners, noise_levels=[0], repeats=1)
    with pytest.warns(UserWarning, match="fits failed"):
        whole, (folders, parts) = study.run(1), run_shards(study, tmp_path, 4)
    assert sorted(len(part.folds) for part in parts) == [0, 16, 16, 16]
    assert_same_figures(merge_results(folders, tmp_path / "all"), whole)


def test_an_unfinished_shard_is_named_and_resumes(folders, tmp_path):
    n_lost = batch_sizes(folders[1])[1]
    execute(folders[1], "DELETE FROM batches WHERE id = 1")
    with pytest.raises(
        InputError, match=rf"Shard 2 of 3 is unfinished: .*2 lacks {n_lost} of its 32"
    ):
        merge_results(folders, tmp_path / "all")
    assert not (tmp_path / "all").exists()
    assert "shard 2 of 3: 32 of 96" in repr(small_study().run(1, folders[1], shard=(2, 3)))
    assert_same_figures(merge_results(folders), small_study().run(1))


def test_a_damaged_shard_is_named(folders):
    n_lost = batch_sizes(folders[2])[1]
    execute(folders[2], "UPDATE batches SET checksum = checksum + 1 WHERE id = 1")
    with pytest.raises(InputError, match=rf"Shard 3 .* is damaged and lacks {n_lost} of"):
        merge_results(folders)


def test_missing_and_repeated_shards_are_named(folders, tmp_path):
    with pytest.raises(InputError, match="Shards 1, 3 of 3 are missing"):
        merge_results(folders[1:2])
    with pytest.raises(InputError, match="Shard 3 of 3 is missing"), pytest.warns(match="absent"):
        merge_results([*folders[:2], tmp_path / "absent"])
    with pytest.raises(InputError, match="both shard 1 of 3"):
        merge_results([*folders, shutil.copytree(folders[0], tmp_path / "copy")])
    with pytest.raises(InputError, match="both a shard and"):
        merge_results(folders, folders[0])
    for wrong in ([], str(folders[0]), None):
        with pytest.raises(InputError, match="folders"):
            merge_results(wrong)


@pytest.mark.parametrize(
    ("changes", "count", "named"),
    [
        ({}, 4, "shard 3 of 4"),
        ({"seed": 1}, 3, "another study.*seed"),
        ({"repeats": 3}, 3, "repeats was 2"),
        ({"noise_levels": [0, 0.3]}, 3, "noise_levels"),
        ({"base_cost": 2}, 3, "the costs 'r=2'"),
        ({"learners": {"stump": Stump(smoothing=2)}}, 3, "smoothing"),
        ({"datasets": {"blobs": blobs(seed=1)}}, 3, "the data set 'blobs'"),
        ({"noise": {"trc": "pair", "prc": "prc"}}, 3, "the noise 'trc'"),
        ({"metrics": ["brier"]}, 3, "metrics"),
        ({"keep_predictions": True}, 3, "keep_predictions"),
    ],
)
def test_a_shard_of_another_study_is_refused(folders, tmp_path, changes, count, named):
    small_study(**changes).run(1, tmp_path / "other", shard=(3, count))
    with pytest.raises(InputError, match=named):
        merge_results([*folders[:2], tmp_path / "other"])


def test_the_rule_that_deals_fits_to_shards_stays(folders):
    folds = load_results(folders[0]).folds.query("noise == 'trc' or noise_level > 0")
    dealt = folds.groupby(["noise", "noise_level"])["fold"].unique().map(list).to_dict()
    assert dealt == {("prc", 0.2): [1], ("trc", 0.0): [2], ("trc", 0.2): [0]}


def test_a_grown_grid_runs_only_its_new_fits(folders):
    FITS.clear()
    larger = small_study(noise_levels=[0, 0.1, 0.2])
    for number, folder in enumerate(folders, 1):
        larger.run(1, folder, shard=(number, 3))
    assert len(FITS) == 24
    assert_same_figures(merge_results(folders), larger.run())


def test_shards_merge_though_their_functions_read_the_shards_number(tmp_path):
    def study_of(args):
        return small_study(cleaning={"c": lambda X, y, costs, rng: rng.random(len(y)) < args.keep})

    for number in (1, 2):
        study_of(Namespace(keep=0.9, shard=number)).run(
            1, tmp_path / str(number), shard=(number, 2)
        )
    whole = study_of(Namespace(keep=0.9)).run()
    assert_same_figures(merge_results([tmp_path / "1", tmp_path / "2"]), whole)
    study_of(Namespace(keep=0.8)).run(1, tmp_path / "other", shard=(2, 2))
    with pytest.raises(InputError, match="in the cleaning 'c', the answer to a test task differs"):
        merge_results([tmp_path / "1", tmp_path / "other"])


@pytest.mark.parametrize("shard", [(0, 3), (4, 3), (1, 0), (1.0, 3), "1/3", 3, (1, 10**9)])
def test_a_wrong_shard_is_refused(shard):
    with pytest.raises(InputError, match="shard"):
        small_study().run(shard=shard)
