"""Whatever happens to a store's bytes, no wrong figure comes out of it."""

import shutil
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from fastcs import load_results
from fastcs.analysis.folds import CELL_KEYS
from fastcs.core.errors import InputError
from tests.released import cases
from tests.study.helpers import FITS, Stump, assert_same_figures, batch_sizes, execute, small_study

PAGE = 4096
FIRST_RELEASE = Path(__file__).parents[1] / "released" / "c67f3ef" / "study"

pytestmark = pytest.mark.filterwarnings("ignore:.*other versions")


def study(**changes):
    return small_study(repeats=5, **changes)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with patch("fastcs.study.batches._MOST_FITS", 1):  # so that the file is the same on any machine
        return study().run(1, folder), (folder / "study.sqlite").read_bytes()


def assert_part_of(found, expected):
    shared = found.folds[[*CELL_KEYS, "repeat", "fold"]].merge(expected.folds, how="left")
    pd.testing.assert_frame_equal(found.folds, shared, check_exact=True, check_dtype=False)


def loaded(folder):
    """The results, or None if the store is refused, and what was said."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return load_results(folder), " ".join(str(warning.message) for warning in caught)
        except InputError as error:
            return None, str(error)


@pytest.mark.parametrize("lost", [1, 100, PAGE, PAGE + 7, 3 * PAGE, -2 * PAGE, -PAGE, -500, -20])
def test_a_cut_off_store_keeps_its_whole_fits_and_a_resume_does_the_rest(tmp_path, whole, lost):
    results, content = whole
    (tmp_path / "study.sqlite").write_bytes(content[:-lost])
    found, said = loaded(tmp_path)
    assert "study.sqlite is damaged (it is cut off" in said
    if lost > 0:
        assert_part_of(found, results)
        assert len(found.folds) >= len(results.folds) - 60 * -(-lost // PAGE) - 1
    with pytest.warns(UserWarning, match="is damaged"):
        resumed = study().run(out=tmp_path)
    assert_same_figures(resumed, results)
    if lost > 0:
        assert_part_of(found, resumed)  # with the same fit_seconds, so they did not run again
    assert (tmp_path / "study.damaged.sqlite").read_bytes() == content[:-lost]
    again, said = loaded(tmp_path)
    assert (len(again.folds), said) == (len(results.folds), "")


@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_a_flipped_bit_is_harmless_or_named(tmp_path, whole):
    results, content = whole
    random, n_named = np.random.default_rng(0), 0
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    page_headers = (np.arange(PAGE, len(content), PAGE)[:, None] + np.arange(12)).ravel()
    for trial, at in enumerate([*random.choice(used, 60), *random.choice(page_headers, 30)]):
        changed = bytearray(content)
        changed[at] ^= 1 << random.integers(8)
        (tmp_path / "study.sqlite").write_bytes(changed)
        found, said = loaded(tmp_path)
        n_named += "damaged" in said
        if found is not None:
            assert_part_of(found, results)
            assert found.description == results.description
        assert "damaged" in said or len(found.folds) == len(results.folds)
        if trial % 6 == 0:
            assert_same_figures(study().run(out=tmp_path), results)
    assert n_named > 70


def test_fits_after_a_lost_page_are_kept(tmp_path, whole):
    results, content = whole
    changed = bytearray(content)
    changed[-4 * PAGE : -3 * PAGE] = bytes(PAGE)
    (tmp_path / "study.sqlite").write_bytes(changed)
    found, said = loaded(tmp_path)
    assert "is damaged" in said
    assert_part_of(found, results)
    assert len(results.folds) - 80 < len(found.folds) < len(results.folds)


@pytest.mark.parametrize(
    "change",
    [
        "content = x'00' || substr(content, 2)",
        "content = 'x'",
        "header = header || ' '",
        "checksum = 0",
    ],
)
def test_only_the_changed_batch_runs_again(tmp_path, whole, change):
    (tmp_path / "study.sqlite").write_bytes(whole[1])
    n_lost = batch_sizes(tmp_path)[9]
    execute(tmp_path, f"UPDATE batches SET {change} WHERE id = 9")
    FITS.clear()
    with pytest.warns(UserWarning, match=f"whole and are kept, and {n_lost} are to run"):
        assert_same_figures(study().run(out=tmp_path), whole[0])
    assert len(FITS) == 1


def test_fits_of_a_run_that_is_no_longer_known_are_not_taken_for_anothers(tmp_path, whole):
    (tmp_path / "study.sqlite").write_bytes(whole[1])
    execute(tmp_path, "UPDATE runs SET header = replace(header, 'smoothing', 'soothing')")
    assert "description is lost" in loaded(tmp_path)[1]
    other = study(learners={"stump": Stump(smoothing=50)})
    with pytest.warns(UserWarning, match=r"\. 0 fits are whole"):
        assert_same_figures(other.run(out=tmp_path), other.run())


@pytest.mark.parametrize("row", [1, 2])
def test_with_one_record_of_its_run_a_store_is_mended_with_no_fit(tmp_path, whole, row):
    (tmp_path / "study.sqlite").write_bytes(whole[1])
    execute(tmp_path, f"UPDATE runs SET header = '{{}}' WHERE id = {row}")
    with pytest.warns(UserWarning, match="240 fits are whole"):
        assert_part_of(study().run(out=tmp_path), whole[0])


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE fits SET cost = cost + 1e-9 WHERE id = 9",
        "UPDATE fits SET cost = 'x' WHERE id = 9",
        "UPDATE extras SET content = x'03' WHERE id = 2",
        "DELETE FROM parts WHERE name LIKE '%learner%' AND id % 2",
    ],
)
def test_a_changed_store_of_version_2_is_mended(tmp_path, script):
    folder = shutil.copytree(FIRST_RELEASE.parents[1] / "0035ff7" / "study", tmp_path / "study")
    results = load_results(folder)
    predictions = results.predictions
    execute(folder, script)
    with pytest.warns(UserWarning, match="is damaged"):
        resumed = cases.STUDIES["0035ff7"]().run(out=folder)
    np.testing.assert_allclose(resumed.folds["cost"], results.folds["cost"])
    pd.testing.assert_frame_equal(resumed.predictions, predictions)


def test_a_changed_description_of_the_first_release_is_named(tmp_path):
    folder = shutil.copytree(FIRST_RELEASE, tmp_path / "study")
    execute(folder, "UPDATE runs SET description = replace(description, 'cleaning', 'gleaning')")
    assert "is damaged (the study's description cannot be read)" in loaded(folder)[1]


@pytest.mark.parametrize("lost", [3, PAGE])
def test_a_cut_off_store_of_the_first_release_is_mended_too(tmp_path, lost):
    path = shutil.copytree(FIRST_RELEASE, tmp_path / "study") / "study.sqlite"
    results = load_results(path)
    path.write_bytes(path.read_bytes()[:-lost])
    found, said = loaded(path)
    assert "it is cut off" in said
    assert 0 < len(found.folds) < len(results.folds)
    assert_part_of(found, results)
    with pytest.warns(UserWarning, match="is damaged"):
        resumed = cases.STUDIES["c67f3ef"]().run(out=path.parent)
    np.testing.assert_allclose(resumed.folds["cost"], results.folds["cost"])
