"""Changed model files under a valid checksum: each is refused clearly, or works.

For longer, under a cap on memory: python -m tests.persistence.test_fuzz SECONDS
"""

import json
import sys
import tempfile
import time
import warnings
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
import pytest

import fastcs
from fastcs.cli.descriptions import description
from fastcs.core.errors import InputError
from fastcs.persistence.container import PREAMBLE, read_contents, write_contents
from tests.export.samples import mixed_table
from tests.persistence.test_model_file import write_sealed

FILES = sorted(Path(__file__).parent.glob("version_*/*.fastcs"))
ROWS = mixed_table(40, 1, missing=0.3)[0]
ODD = [None, True, -1, 32, 10**400, 0.5, "", "date", "time", [], {}, {"array": 0}]
ODD += [{"timestamp": [1, "x"]}, {"range": [0, 10**12, 1]}, {"float": ["nan"]}]


def change_a_number(file, path, random):
    contents = read_contents(file)
    array = random.choice([a for a in contents.arrays if a.size and a.dtype.kind in "if"])
    at = random.randrange(array.size)
    if array.dtype.kind == "f":
        odd = [np.nan, np.inf, np.finfo(array.dtype).max, np.finfo(array.dtype).smallest_subnormal]
    else:
        odd = [np.iinfo(array.dtype).max, np.iinfo(array.dtype).min]
    array.flat[at] = random.choice([*odd, -2, -1, 0, array.flat[at] - 1, array.flat[at] + 1])
    write_contents(contents, path)


def change_a_field(file, path, random):
    contents = read_contents(file)
    places = list(places_in(contents.model))
    (holder, key), (other, other_key) = random.choice(places), random.choice(places)
    if random.random() < 0.2:
        del holder[key]
    else:
        holder[key] = random.choice([json.loads(json.dumps(other[other_key])), random.choice(ODD)])
    write_contents(contents, path)


def places_in(document):
    for key in document if isinstance(document, dict) else range(len(document)):
        yield document, key
        if isinstance(document[key], dict | list):
            yield from places_in(document[key])


def change_bytes(file, path, random):
    stored = file.read_bytes()
    _, version, n_header, n_data = PREAMBLE.unpack_from(stored)
    body = stored[PREAMBLE.size :]
    parts = [bytearray(body[:n_header]), bytearray(body[n_header : n_header + n_data])]
    part = random.choice(parts)
    at = random.randrange(len(part))
    part[at : at + random.choice([0, 1, 1, 1, 8])] = random.choice(
        [b"9", b"-", random.randbytes(1)]
    )
    write_sealed(path, *parts, version)


def is_usable(seed, path, files=FILES, rows=ROWS):
    """False if the changed file is refused. Anything but that or sound answers raises."""
    random = Random(seed)
    change = random.choice([change_a_number, change_a_field, change_bytes])
    change(random.choice(files), path, random)
    try:
        model = fastcs.load(path)
        probabilities = model.predict_proba(rows)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert len(model.predict(rows)) == len(model.decide(rows)) == len(rows)
        assert description(model)
        if isinstance(model, fastcs.CostTreeClassifier):
            assert model.to_text()
            assert model.to_sql()
    except InputError:
        return False
    return True


@pytest.mark.filterwarnings("ignore")
def test_a_changed_file_is_refused_or_usable(tmp_path):
    assert 30 < sum(is_usable(seed, tmp_path / "model.fastcs") for seed in range(600)) < 570


@pytest.mark.filterwarnings("ignore")
def test_a_changed_file_with_formulas_is_refused_or_usable(tmp_path):
    X, y = mixed_table(40, 0, missing=0)
    X, file = X[["amount"]], tmp_path / "formulas.fastcs"
    costs = {"a": "exp(amount)", ("a", "ask"): 0.3, ("b", "ask"): "abs(amount)"}
    fastcs.save(fastcs.CostTreeClassifier(costs, actions=["ask"]).fit(X, y), file)
    path = tmp_path / "model.fastcs"
    assert 10 < sum(is_usable(seed, path, [file], X) for seed in range(600)) < 570


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2)
    warnings.simplefilter("ignore")
    end, n_failures = time.monotonic() + float(sys.argv[1]), 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in count():
            try:
                is_usable(seed, Path(folder, "model.fastcs"))
            except Exception as error:
                n_failures += 1
                print(f"seed {seed}: {error!r:.200}", flush=True)
            if time.monotonic() > end:
                print(f"{seed + 1:,} files, {n_failures} failures")
                sys.exit(n_failures > 0)
