"""Mutated files end in a table or in an ``InputError``, within a cap on memory.

Each parser gets a few hundred seeded inputs. To go on for longer, with new ones:

    FASTCS_FUZZ_SECONDS=100 FASTCS_FUZZ_SEED=1 pytest tests/io/test_fuzz.py
"""

import os
import random
import re
import sys
import time
import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from fastcs.core.errors import InputError
from fastcs.io.cost_file import read_cost_file
from fastcs.io.loading import load_table
from fastcs.io.source import Options

ARFF = """\
% Loans
@relation loans
@attribute 'the amount' numeric [0, 9]
@attribute purpose {'new car', "it's", plain}
@attribute opened date "dd/MM/yyyy HH:mm"
@attribute due date yyMMMdd
@attribute remark string
@attribute risk {good bad}
@outputs risk
@data
1.5,'new car','01/02/2024 08:30',24Mar01,x,good
?,plain,?,?,'a\\'b',bad,{2}
{0 7, 2 ?, 3 ?, 5 bad}
"""
C5 = {
    "a.names": "risk. | the target\nrate\\: p: continuous.\nrisk: good,\n bad.\nopened: date.\n"
    "at: time.\ngrade: [ordered] 1, 2.\nbranch: discrete 9.\ncase weight: continuous.\n"
    "ref: label.\nattributes excluded: ref.\n",
    "a.data": "1.5, good, 2024/01/31, 08:30:00, 1, x, 2, a.\nN/A, bad, ?, ?, N/A,\n y, ?, b\n",
    "a.test": "2, bad, N/A, 09:00:00, 2, z, 1, c | new\n",
    "a.costs": "good, bad: 5\nbad, good: 0.5.\n",
}
COSTS = [
    {"a.csv": "true,good,bad,remark\ngood,0,1,x\nbad,5.5,0,y\n"},
    {"a.csv": 'Costs\n\ntrue;predicted;cost\nbad;good;"1.200,5 €"\ngood;bad;1\n'},
    {"a.costs": C5["a.costs"]},
]
PIECES = [
    *",;:.|\\'\"{}[]%?#=-+@ \t\n\r\0é٣²\ufeff\u2028",
    *(
        "",
        "N/A",
        "NA",
        "inf",
        "nan",
        "1e999",
        "-1",
        "0",
        "9" * 30,
        "9" * 5000,
        "9999-12-31",
        "12:61",
    ),
    *("@data", "@attribute x ", "@inputs ", "{weight}", "date ", "yyyy", "Z", "string", "numeric"),
    *("continuous", "ignore", "[ordered]", "timestamp", "case weight", "class", "good", "true"),
]
SPARE_BYTES = 2 << 30


def mutated(text, rng):
    parts = re.findall(r"\w+|\W", text) if rng.random() < 0.8 else text.splitlines(keepends=True)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(len(parts) + 1)
        new = rng.choice(PIECES if rng.random() < 0.6 else parts or PIECES)
        parts[at : at + rng.choice([0, 1, 1, 3])] = [new * rng.choice([1] * 12 + [2, 300])]
    return "".join(parts[: rng.randrange(len(parts))] if rng.random() < 0.05 else parts)


@pytest.fixture
def capped_memory():
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (used + SPARE_BYTES, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


def read_rows(path):
    table = load_table(path, None, Options())
    assert len(table.X) == len(table.lines) > 0
    assert table.y is None or len(table.y) == len(table.X)
    assert table.sample_weight is None or np.isfinite(table.sample_weight).all()
    assert str(table)


def read_costs(path):
    costs = read_cost_file(path, np.array(["bad", "good"]), Options(), [])
    assert costs.numbers.shape == (2, 2 + len(costs.actions))
    assert np.isfinite(costs.numbers).all()


PARSERS = {
    "arff": (read_rows, [{"a.arff": ARFF}]),
    "c5": (read_rows, [C5]),
    "costs": (read_costs, COSTS),
}


@pytest.mark.usefixtures("capped_memory")
@pytest.mark.parametrize("parser", PARSERS)
def test_any_file_is_read_or_refused(tmp_path, parser):
    """The input that fails is left in ``tmp_path``."""
    read, samples = PARSERS[parser]
    rng = random.Random(int(os.environ.get("FASTCS_FUZZ_SEED", "0")))
    end = time.monotonic() + float(os.environ.get("FASTCS_FUZZ_SECONDS", "0"))
    for i in count():
        files = dict(samples[i % len(samples)])
        is_mutated = i >= len(samples)
        if is_mutated:
            name = rng.choice(list(files))
            files[name] = mutated(files[name], rng)
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode())
        with warnings.catch_warnings(action="error"), suppress(*[InputError] * is_mutated):
            read(tmp_path / next(iter(files)))
        if i >= 200 and time.monotonic() > end:
            break
    print(f"{i:,} inputs")
