from types import SimpleNamespace
from urllib.error import URLError
from urllib.parse import quote

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from fastcs import load_dataset
from fastcs.core.errors import InputError

FETCH = "sklearn.datasets.fetch_openml"


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def fail(**_):
        raise URLError("no route")

    monkeypatch.setattr(FETCH, fail)


def test_wdbc_and_the_simulation_need_no_folder(monkeypatch):
    monkeypatch.delenv("FASTCS_DATA")
    X, y = load_dataset("wdbc")
    assert X.shape == (569, 30)
    assert y.value_counts().to_dict() == {"B": 357, "M": 212}
    assert load_dataset("simulation")[0].shape == (1000, 2)


def test_categories_are_the_values_that_occur_sorted(data_folder):
    X, _ = load_dataset("sick")
    assert X["referral source"].cat.categories.tolist() == ["STMW", "SVHC", "SVHD", "SVI", "other"]
    assert X["TBG"].dtype == float


def test_adult_has_its_test_rows_too(data_folder):
    assert load_dataset("adult")[1].value_counts().to_dict() == {"<=50K": 37155, ">50K": 11687}


@pytest.mark.parametrize(("name", "openml_id"), [("sick", 38), ("spambase", 44), ("soybean", 42)])
def test_a_download_gives_what_the_folder_gives(data_folder, monkeypatch, name, openml_id):
    X, y = load_dataset(name)

    def declared_otherwise(cells):
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            return cells
        padded = cells.cat.rename_categories(" {}".format)
        return padded.cat.set_categories(["never seen", *padded.cat.categories[::-1]])

    def fetch(data_id, as_frame):
        assert (data_id, as_frame) == (openml_id, True)
        data = X.apply(declared_otherwise).rename(columns=lambda key: quote(key.replace(" ", "_")))
        return SimpleNamespace(data=data, target=y.astype(str).astype("category").rename("Class"))

    monkeypatch.setattr(FETCH, fetch)
    monkeypatch.delenv("FASTCS_DATA")
    downloaded_X, downloaded_y = load_dataset(name)
    assert_frame_equal(downloaded_X, X)
    assert_series_equal(downloaded_y, y)


def test_failures_say_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("FASTCS_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"needs vote\.arff in .* unset FASTCS_DATA"):
        load_dataset("vote")
    monkeypatch.delenv("FASTCS_DATA")
    with pytest.raises(InputError, match=r"no route.* put vote\.arff in a folder"):
        load_dataset("vote")
    with pytest.raises(InputError, match=r"'wdbc'.*not 'iris'"):
        load_dataset("iris")
