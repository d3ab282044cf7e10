"""Users' labels, categories and parameters as JSON, and back again in their own types.

None, booleans, whole and finite numbers, text and lists are JSON's own. Any other value is an
object with one key, the tag of its type in ``_FORMS``. No other type can come out of a file.
"""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.core.errors import InputError
from fastcs.learners.stored.fields import require
from fastcs.persistence.container import STORABLE_DTYPE

Arrays = list[NDArray[Any]]

_MERSENNE_WORDS = 624


class _Form(NamedTuple):
    """How a type is taken apart into simpler values, and built from them."""

    kind: type
    parts: Callable[[Any], list[Any]]
    build: Callable[..., Any]


def to_json(value: Any, arrays: Arrays) -> Any:
    """``value`` as JSON. Its arrays are appended to ``arrays``, and named by their position."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [to_json(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and value.ndim <= 2 and _is_raw(value.dtype):
        arrays.append(np.asarray(value, value.dtype.newbyteorder("<")))
        return {"array": len(arrays) - 1}
    tag = _tag_of(value)
    return {tag: to_json(_FORMS[tag].parts(value), arrays)}


def from_json(stored: Any, arrays: dict[int, NDArray[Any]]) -> Any:
    """The value that ``to_json`` stored. Each array is taken out of ``arrays``: it serves once."""
    if isinstance(stored, list):
        return [from_json(item, arrays) for item in stored]
    if not isinstance(stored, dict):
        return stored
    require(len(stored) == 1, "a value has no single type")
    [(tag, parts)] = stored.items()
    if tag == "array":
        require(type(parts) is int and parts in arrays, "an array is absent or used twice")
        return arrays.pop(parts)
    require(tag in _FORMS and isinstance(parts, list), "a value has a type that the format lacks")
    parts = from_json(parts, arrays)
    # The other forms would unfold it, however long.
    require(tag == "tuple" or range not in map(type, parts), "a range is out of place")
    return _FORMS[tag].build(*parts)


def _is_raw(dtype: np.dtype[Any]) -> bool:
    return dtype.kind != "T" and bool(STORABLE_DTYPE.fullmatch(dtype.newbyteorder("<").str))


def _tag_of(value: Any) -> str:
    # A subclass of a plain type, such as an Enum of strings, would not come back as it was.
    if type(value) in _TAGS and not isinstance(value, np.ndarray):
        return _TAGS[type(value)]
    if isinstance(value, np.ndarray) and value.ndim <= 2 and value.dtype.kind in "OT":
        return "objects"
    if isinstance(value, np.generic) and _is_raw(np.asarray(value).dtype):
        return "scalar"
    if isinstance(value, Mapping | pd.Index):
        return "dict" if isinstance(value, Mapping) else "index"
    raise InputError(
        f"A model file cannot hold the {type(value).__name__} {value!r:.80}. "
        "Use plain text, numbers or dates for labels, categories and parameters."
    )


def _objects(shape: list[int], items: list[Any]) -> NDArray[Any]:
    return np.fromiter(items, dtype=object).reshape(shape)


def _zone(moment: datetime) -> str | timedelta | None:
    """A time zone's name if it has one, else its offset at that moment."""
    zone = moment.tzinfo  # pandas 2 takes its zones from pytz
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or moment.utcoffset()


def _tzinfo(zone: str | timedelta | None) -> Any:
    if zone is None:
        return None
    return ZoneInfo(zone) if isinstance(zone, str) else timezone(zone)


def _timestamp(utc: np.datetime64, zone: str | timedelta | None) -> pd.Timestamp:
    moment = pd.Timestamp(utc)
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(_tzinfo(zone))


def _datetime(text: str, zone: str | timedelta | None) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if zone is None else moment.astimezone(_tzinfo(zone))


def _index(items: list[Any], names: list[Any]) -> pd.Index:
    require(isinstance(items, list), "an index holds no list")
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(items, names=names)
    return pd.Index(items, name=names[0], tupleize_cols=False)


def _series(cells: NDArray[Any], index: pd.Index, name: Any) -> pd.Series:
    require(isinstance(index, pd.Index) and len(cells) == len(index), "a Series is malformed")
    return pd.Series(cells, index, name=name)


def _frame(cells: list[NDArray[Any]], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    require(isinstance(index, pd.Index), "a DataFrame is malformed")
    require(all(len(column) == len(index) for column in cells), "a DataFrame is malformed")
    return pd.DataFrame(dict(enumerate(cells)), index).set_axis(columns, axis=1)


def _seed_sequence(entropy: Any, spawn_key: Any, n_spawned: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(entropy, spawn_key=spawn_key, n_children_spawned=n_spawned)


def _random_state_parts(source: np.random.RandomState) -> list[Any]:
    state = source.get_state(legacy=False)
    _check_generator(state["bit_generator"], "MT19937")
    return list(source.get_state())[1:]


def _random_state(key: Any, position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    # NumPy reads the key at this position unchecked.
    require(0 <= position <= _MERSENNE_WORDS == len(key), "a random state is out of range")
    source = np.random.RandomState(0)
    source.set_state(("MT19937", key, position, has_gauss, gauss))
    return source


def _generator_parts(source: np.random.Generator) -> list[Any]:
    _check_generator(source.bit_generator.state["bit_generator"], "PCG64")
    return [source.bit_generator.state]


def _generator(state: Any) -> np.random.Generator:
    bits = np.random.PCG64(0)
    bits.state = state
    return np.random.Generator(bits)


def _check_generator(name: str, default: str) -> None:
    if name != default:
        raise InputError(
            f"A model file cannot hold the random generator {name}. "
            "Call set_params(random_state=None) on the fitted model first."
        )


_FORMS = {
    "float": _Form(float, lambda number: [repr(number)], float),
    "bytes": _Form(bytes, lambda data: [data.hex()], bytes.fromhex),
    "decimal": _Form(Decimal, lambda number: [str(number)], Decimal),
    "uuid": _Form(UUID, lambda name: [str(name)], UUID),
    "tuple": _Form(tuple, list, lambda *items: items),
    "range": _Form(range, lambda span: [span.start, span.stop, span.step], range),
    "dict": _Form(dict, lambda pairs: [list(pair) for pair in pairs.items()], lambda *p: dict(p)),
    "date": _Form(date, lambda day: [day.isoformat()], date.fromisoformat),
    "time": _Form(time, lambda clock: [clock.isoformat()], time.fromisoformat),
    "datetime": _Form(datetime, lambda moment: [moment.isoformat(), _zone(moment)], _datetime),
    "duration": _Form(timedelta, lambda t: [t.days, t.seconds, t.microseconds], timedelta),
    "scalar": _Form(np.generic, lambda scalar: [np.array(scalar)], lambda array: array[()]),
    "objects": _Form(np.ndarray, lambda a: [list(a.shape), a.ravel().tolist()], _objects),
    "timestamp": _Form(pd.Timestamp, lambda t: [t.to_datetime64(), _zone(t)], _timestamp),
    "timedelta": _Form(pd.Timedelta, lambda t: [t.to_timedelta64()], pd.Timedelta),
    "period": _Form(
        pd.Period,
        lambda period: [period.ordinal, period.freqstr],
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "interval": _Form(pd.Interval, lambda span: [span.left, span.right, span.closed], pd.Interval),
    "index": _Form(pd.Index, lambda index: [index.tolist(), list(index.names)], _index),
    "series": _Form(pd.Series, lambda cells: [cells.to_numpy(), cells.index, cells.name], _series),
    "frame": _Form(
        pd.DataFrame,
        lambda frame: [[c.to_numpy() for _, c in frame.items()], frame.index, frame.columns],
        _frame,
    ),
    "seed_sequence": _Form(
        np.random.SeedSequence,
        lambda seeds: [seeds.entropy, seeds.spawn_key, seeds.n_children_spawned],
        _seed_sequence,
    ),
    "random_state": _Form(np.random.RandomState, _random_state_parts, _random_state),
    "generator": _Form(np.random.Generator, _generator_parts, _generator),
}
_TAGS = {form.kind: tag for tag, form in _FORMS.items()}
