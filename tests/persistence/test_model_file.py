import hashlib
import json
import os
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import fastcs
from fastcs import (
    CostForestClassifier,
    CostTreeClassifier,
    LMClassifier,
    NoiseAwareClassifier,
    registry,
)
from fastcs.core.errors import InputError
from fastcs.persistence import container
from fastcs.persistence.container import MAGIC, PREAMBLE, read_contents, write_contents
from tests.export.samples import awkward_table, chain_tree, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

KEPT = Path(__file__).parent / "version_1"
LATEST = KEPT.with_name(f"version_{container.VERSION}")
KINDS = list(registry.all_learners())
LEARNERS = [
    CostTreeClassifier({"a": 3}),
    CostTreeClassifier({"a": 3}, cost_method="instance_weight", subsets=True),
    CostTreeClassifier({"a": 3}, cost_method="threshold", prune=False),
    LMClassifier({"a": 3}, hidden=3, random_state=0),
    LMClassifier.paper("LMRC", {"a": 3}, hidden=2, max_iter=5, random_state=0),
    CostForestClassifier({"a": 3}, n_estimators=5, random_state=0),
    fastcs.CostBoostClassifier({"a": 3}, learning_rate=0.5, random_state=0),
    NoiseAwareClassifier(costs={"a": 3}, random_state=0),
    NoiseAwareClassifier(CostTreeClassifier(), costs={"a": 3}, random_state=0),
    NoiseAwareClassifier(CostForestClassifier(n_estimators=5), noise_rates=None, random_state=0),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastcs"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("altered") / "model.fastcs"


@pytest.fixture(scope="module")
def rows():
    return mixed_table(40, 1, missing=0.3)[0]


def saved_and_loaded(model, path):
    fastcs.save(model, path)
    return fastcs.load(path)


def write_sealed(path, header, data=b"", version=1):
    """Any header, under a checksum that fits it."""
    body = PREAMBLE.pack(MAGIC, version, len(header), len(data)) + header + data
    path.write_bytes(body + hashlib.sha256(body).digest())


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_a_loaded_learner_is_the_saved_one(learner, n_classes, path, rows):
    model = clone(learner).fit(*mixed_table(150, 0, n_classes))
    loaded = saved_and_loaded(model, path)
    assert repr(loaded) == repr(model)
    assert vars(loaded).keys() == vars(model).keys()
    assert repr(loaded.schema_) == repr(model.schema_)
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows), strict=True)
    np.testing.assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
    first = path.read_bytes()
    fastcs.save(loaded, path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "file",
    [
        *sorted(file for kind in KINDS for file in KEPT.parent.glob(f"version_[12]/{kind}.fastcs")),
        *(LATEST / f"{kind}.fastcs" for kind in KINDS),
    ],
    ids=lambda file: f"{file.parent.name}-{file.stem}",
)
def test_kept_files_still_give_their_predictions(file):
    table = pd.read_csv(file.with_name("rows.csv"), keep_default_na=False, na_values="?")
    wanted, model = pd.read_csv(file.with_suffix(".csv")), fastcs.load(file)
    assert model.predict(table).tolist() == wanted.pop("prediction").tolist()
    np.testing.assert_allclose(model.predict_proba(table), wanted, atol=1e-9)


@pytest.mark.parametrize(("version", "kind"), [(2, "formulas"), (3, "formulas"), (3, "policy")])
def test_a_kept_file_with_formulas_and_an_action_still_gives_its_decisions(version, kind):
    folder = KEPT.with_name(f"version_{version}")
    table = pd.read_csv(folder / "rows.csv", keep_default_na=False, na_values="?")
    table["amount"] = table["amount"].fillna(0.0)
    wanted, model = pd.read_csv(folder / f"{kind}.csv"), fastcs.load(folder / f"{kind}.fastcs")
    assert model.decide(table).tolist() == wanted.pop("decision").tolist()
    np.testing.assert_allclose(model.expected_costs(table), wanted, atol=1e-9)


@pytest.mark.parametrize("file", sorted(KEPT.glob("*.fastcs")), ids=lambda file: file.stem)
def test_a_file_of_version_1_loses_nothing_when_it_is_saved_again(file, path, rows):
    model = fastcs.load(file)
    loaded = saved_and_loaded(model, path)
    assert (repr(loaded), loaded.schema_) == (repr(model), model.schema_)
    np.testing.assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))


def test_a_forest_of_version_1_keeps_the_class_weights_of_every_node():
    contents = read_contents(KEPT / "forest.fastcs")
    stored = contents.model["learner"]["fitted"]["trees"]
    for tree, fields in zip(fastcs.load(KEPT / "forest.fastcs").trees_, stored, strict=True):
        np.testing.assert_array_equal(tree.value, contents.arrays[fields["class_weights"]["array"]])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-1, 1], np.int8),
        np.array([3.0, 7.0]),
        np.array(["+", "-"]),
        np.array(["1", "2"], object),
        np.array(["2024-01-01", "2025-01-01"], "datetime64[us]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, path):
    X = np.arange(20.0)[:, None]
    loaded = saved_and_loaded(CostTreeClassifier().fit(X, labels.repeat(10)), path)
    np.testing.assert_array_equal(loaded.predict(X[[0, -1]]), labels, strict=True)


@pytest.mark.parametrize(
    "costs",
    [
        {1: 5},
        {(1, 0): np.float32(5), (0, 1): 2},
        [[0, 1], [5, 0]],
        np.array([[0, 1], [5, 0]]),
        pd.Series({1: 5.0}),
        pd.DataFrame([[0, 5], [1, 0]], [1, 0], [1, 0]),
    ],
    ids=lambda costs: type(costs).__name__,
)
def test_costs_keep_their_form(costs, path):
    X, y = np.arange(20.0)[:, None], [0] * 10 + [1] * 10
    model = CostTreeClassifier(costs).fit(X, y)
    loaded = saved_and_loaded(model, path)
    assert (type(loaded.costs), repr(loaded.costs)) == (type(costs), repr(costs))
    np.testing.assert_array_equal(clone(loaded).fit(X, y).cost_matrix_, model.cost_matrix_)


def test_costs_in_an_arrow_table_are_saved_as_a_dataframe(path):
    model = CostTreeClassifier(pa.table({"a": [0, 5], "b": [1, 0]})).fit([[0], [1]], ["a", "b"])
    assert saved_and_loaded(model, path).costs.loc["b", "a"] == 5


def test_a_table_of_costs_with_a_class_named_fit_is_no_estimator(path):
    costs = pd.DataFrame([[0, 1], [5, 0]], ["fit", "unfit"], ["fit", "unfit"])
    model = CostTreeClassifier(costs).fit([[0], [1]], ["fit", "unfit"])
    pd.testing.assert_frame_equal(saved_and_loaded(model, path).costs, costs)


def test_punctuation_and_binned_categories_survive(path):
    X, y = awkward_table()
    X["bin"] = pd.cut(np.arange(len(X)), 3)
    model = CostTreeClassifier().fit(X, y)
    loaded = saved_and_loaded(model, path)
    assert loaded.schema_ == model.schema_
    assert loaded.predict(X).tolist() == y.tolist()


def test_a_wrapped_learner_that_reads_columns_its_own_way(path):
    X = np.arange(60.0)[:, None] % 3
    model = NoiseAwareClassifier(CostTreeClassifier(categorical_features=[0])).fit(X, X[:, 0] == 1)
    loaded = saved_and_loaded(model, path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(("n_columns", "n_classes"), [(9, 2), (1, 3)])
def test_a_wrapped_learner_of_another_table_is_refused(n_columns, n_classes, path):
    X = pd.DataFrame({"x0": np.arange(20.0)})
    model = NoiseAwareClassifier(CostTreeClassifier()).fit(X, np.arange(20) // 10)
    model.learner_ = model.learner_._replace(model=chain_tree(9, n_columns, n_classes))
    with pytest.raises(InputError, match="wrapped learner has other"):
        fastcs.save(model, path)


def test_ten_thousand_levels(path):
    model, X = chain_tree(10_000), pd.DataFrame({"x0": [np.nan, 0, 9_998, 9_999, 10_000]})
    assert saved_and_loaded(model, path).predict(X).tolist() == model.predict(X).tolist()


def test_only_fitted_fastcs_learners_are_saved(path):
    class Mine(CostTreeClassifier):
        pass

    X, y = [[0], [1]], [0, 1]
    for model, cause in [
        (LogisticRegression().fit(X, y), "LogisticRegression cannot be saved"),
        (NoiseAwareClassifier(LogisticRegression()).fit(X, y), "LogisticRegression cannot be"),
        (Mine().fit(X, y), "Mine cannot be saved"),
        (CostTreeClassifier(), "not fitted"),
        (CostTreeClassifier().fit(X, y).set_params(confidence=7), "confidence"),
    ]:
        with pytest.raises(InputError, match=cause):
            fastcs.save(model, path)
    assert not path.exists()


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(path, monkeypatch):
    def fill_the_disk(_):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        fastcs.save(chain_tree(2), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


def test_saving_keeps_a_link_and_a_private_files_mode(path):
    path.touch(0o600)
    link = path.with_name("latest.fastcs")
    link.symlink_to(path)
    fastcs.save(chain_tree(2), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert fastcs.load(path).n_leaves_ == 3


def test_a_wrong_path_is_named(tmp_path):
    for wrong in (tmp_path, tmp_path / "absent" / "model.fastcs"):
        with pytest.raises(InputError, match=tmp_path.name):
            fastcs.save(chain_tree(2), wrong)
        with pytest.raises(InputError, match=tmp_path.name):
            fastcs.load(wrong)


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda file: b"", "is empty"),
        (lambda file: b"age,risk\n30,bad\n", "not a fastcs model"),
        (lambda file: file[:5], "cut off"),
        (lambda file: file[:-1], "cut off"),
        (lambda file: file + b"\n", "bytes instead of"),
        (lambda file: file.replace(b"amount", b"Amount"), "altered"),
        (lambda file: file[:8] + b"\4" + file[9:], "version 4.*Upgrade"),
        (lambda file: PREAMBLE.pack(MAGIC, 1, 2**63, 2**63) + file[32:], "cut off"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_cause(alter, cause, path):
    path.write_bytes(alter((KEPT / "tree.fastcs").read_bytes()))
    with pytest.raises(InputError, match=cause):
        fastcs.load(path)


@pytest.mark.parametrize("limit", ["MAX_MODEL_BYTES", "MAX_MODEL_HEADER_BYTES"])
def test_a_file_past_a_limit_is_neither_read_nor_written(limit, path, monkeypatch):
    monkeypatch.setattr(container, limit, 100)
    with pytest.raises(InputError, match="limit of 100"):
        fastcs.load(KEPT / "tree.fastcs")
    with pytest.raises(InputError, match="limit of 100"):
        fastcs.save(chain_tree(2), path)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ([{"dtype": "|O", "shape": [1]}], "type that the format lacks"),
        ([{"dtype": "<f8", "shape": [2**40, 2**40]}], "past the end"),
        ([{"dtype": "<f8", "shape": [-1]}], "impossible shape"),
        ([{"dtype": "<U2", "shape": [1]}], "not Unicode"),
        ([], "belong to no array"),
    ],
)
def test_an_impossible_array_is_refused(arrays, cause, path):
    write_sealed(path, json.dumps({"model": {}, "arrays": arrays}).encode(), b"\xff" * 8)
    with pytest.raises(InputError, match=cause):
        fastcs.load(path)


@pytest.mark.parametrize(
    ("length", "data", "cause"),
    [
        (8, b"plain", "cannot be unpacked"),
        (8, zlib.compress(bytes(8))[:-1], "stated size"),
        (8, zlib.compress(bytes(8)) + b"more", "stated size"),
        (0, zlib.compress(bytes(10**6)), "stated size"),
        (10**10, zlib.compress(bytes(8)), "stated size"),
        (10**11, zlib.compress(bytes(8)), "more than the limit"),
    ],
    ids=range(6),
)
def test_arrays_are_unpacked_only_to_their_stated_size(length, data, cause, path):
    header = json.dumps({"model": {}, "arrays": [{"dtype": "|u1", "shape": [length]}]})
    write_sealed(path, header.encode(), data, version=2)
    with pytest.raises(InputError, match=cause):
        fastcs.load(path)


def test_a_columns_precision_zone_and_kind_of_time_are_kept(path):
    X = pd.DataFrame(
        {
            "single": np.float32([0.1, 0.2]),
            "zoned": pd.date_range("2024-01-01", periods=2, tz="UTC"),
            "duration": pd.to_timedelta([1, 2], unit="h"),
            "clock": ["08:30", "17:00"],
            "code": [2**63 - 2, 2**63 - 1],
            "ratio": [-np.inf, np.inf],
        }
    )
    model = CostTreeClassifier().fit(X, [0, 1])
    assert saved_and_loaded(model, path).schema_ == model.schema_


@pytest.mark.parametrize("header", [b"[" * 100_000, b"\xff", b"null", b'{"model":1,"arrays":[]}'])
def test_a_header_that_is_no_model_is_refused(header, path):
    write_sealed(path, header)
    with pytest.raises(InputError, match="damaged"):
        fastcs.load(path)


@pytest.mark.parametrize(
    ("field", "values", "cause"),
    [
        ("child_start", [1, 1, 1, 3, 5, 5], "leads back"),
        ("child_start", [1, 4, 4, 5, 5, 5], "two children"),
        ("child_start", [1, 3, 3, 5, 5, 6], "out of range"),
        ("column", [0, 0, 0, -1, -1], "a split has none"),
        ("column", [1, -1, 0, -1, -1], "out of range"),
        ("size", [1, 0, 0, 1, 1], "only empty branches"),
        ("class_weights", 0, "no class weights"),
        ("threshold", np.nan, "out of range"),
    ],
)
def test_a_tree_that_a_kernel_could_not_walk_is_refused(field, values, cause, path):
    fastcs.save(chain_tree(2), path)
    contents = read_contents(path)
    contents.arrays[contents.model["learner"]["fitted"]["tree"][field]["array"]][:] = values
    write_contents(contents, path)
    with pytest.raises(InputError, match=cause):
        fastcs.load(path)


@given(st.sampled_from(KINDS), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_any_changed_byte_or_cut_is_refused(scratch, kind, place, change):
    file = bytearray((LATEST / f"{kind}.fastcs").read_bytes())
    at = int(place * len(file))
    file[at] ^= change
    scratch.write_bytes(file if change else file[:at])
    with pytest.raises(InputError):
        fastcs.load(scratch)
