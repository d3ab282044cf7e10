import json
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import StrEnum
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcs.core.errors import InputError
from fastcs.learners.stored.fields import DamageError
from fastcs.persistence.values import from_json, to_json


def stored_and_read(value):
    arrays = []
    text = json.dumps(to_json(value, arrays), allow_nan=False)
    return from_json(json.loads(text), dict(enumerate(arrays)))


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 1, 1.0, -0.0, 10**30, "1", "a\nb\x00\ud800é", b"\xff", float("inf")],
        {("bad", "good"): 5, 1: 2.5, "array": 0, None: (1, [2])},
        [np.int8(3), np.uint64(2**63), np.float32(0.1), np.float64(0.1), np.True_, np.str_("a")],
        [Decimal("1.10"), UUID(int=7), range(1, 9, 2), date(2024, 2, 29), time(9, 30)],
        [datetime(2024, 1, 1, 0, 0, 0, 1), datetime(2024, 1, 1, tzinfo=UTC), timedelta(-1, 2, 3)],
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
        datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=-3))),
        [pd.Timestamp("2024-01-01 00:00:00.000000001"), pd.Timestamp("2024-07-01", tz="Asia/Baku")],
        [pd.Timedelta("1 days 1 ns"), pd.Period("2024Q1"), pd.Interval(0.5, 2.0, "left")],
        np.array(["no", "yes"], dtype="<U7"),
        np.array([b"no", b"yes"]),
        np.array(["2024-01-01", "2025-01-01"], dtype="datetime64[s]"),
        np.asfortranarray([[0, 1], [5, 0]], dtype=np.uint8),
        np.array([["a", 1], [None, 2.5]], dtype=object),
        pd.Series({("a", "b"): 2.0, ("b", "a"): 3.0}, name="cost"),
        pd.Index(["purpose", "region"]),
        pd.DataFrame({False: [0, 5], True: [1.5, 0]}, index=pd.Index([False, True], name="true")),
        np.random.SeedSequence(5, spawn_key=(1, 2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_in_its_own_type(value):
    back = stored_and_read(value)
    assert type(back) is type(value)
    assert repr(back) == repr(value)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes(),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
        max_leaves=10,
    )
)
def test_nested_values_come_back(value):
    assert repr(stored_and_read(value)).replace(", fold=1", "") == repr(value).replace(
        ", fold=1", ""
    )


def test_big_endian_arrays_keep_their_values():
    assert stored_and_read(np.array([1, 258], ">i4")).tolist() == [1, 258]


@pytest.mark.parametrize("source", [np.random.default_rng(3), np.random.RandomState(3)])
def test_a_random_generator_carries_on_where_it_was(source):
    source.normal(size=3)
    assert (stored_and_read(source).normal(size=5) == source.normal(size=5)).all()


def test_a_random_state_past_its_key_is_refused():
    arrays = []
    stored = to_json(np.random.RandomState(0), arrays)
    stored["random_state"][1] = 10**6
    with pytest.raises(DamageError, match="random state"):
        from_json(stored, dict(enumerate(arrays)))


class Grade(StrEnum):
    GOOD = "good"


@pytest.mark.parametrize(
    ("value", "name"),
    [(Grade.GOOD, "Grade"), (len, "builtin"), (np.random.Generator(np.random.SFC64()), "SFC64")],
)
def test_other_types_are_refused_by_name(value, name):
    with pytest.raises(InputError, match=name):
        to_json([value], [])


@pytest.mark.parametrize("tag", ["dict", "index"])
def test_a_stored_range_is_never_unfolded(tag):
    with pytest.raises(DamageError, match="a range is out of place"):
        from_json({tag: [{"range": [0, 10**12, 1]}, [None]]}, {})
