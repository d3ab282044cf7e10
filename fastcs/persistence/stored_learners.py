"""A learner as JSON, and back: its kind, its parameters and the fields that all learners have.

Each learner adds its own fields, in ``_to_record`` and ``_from_record``.
"""

from functools import partial
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from fastcs.core.costs import cost_table
from fastcs.core.errors import InputError
from fastcs.core.frames import labelled_matrix
from fastcs.core.labels import Labels
from fastcs.core.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS
from fastcs.data.schema import Column, Kind, Schema
from fastcs.io.remembered import FIELDS, Remembered
from fastcs.io.source import Options
from fastcs.learners.parameters import is_estimator
from fastcs.learners.stored.costs import costs_record, read_costs
from fastcs.learners.stored.fields import Fields, Record, require
from fastcs.persistence.stored_policies import policy_record, read_policy
from fastcs.persistence.values import Arrays, from_json, to_json
from fastcs.policy.policy import Policy
from fastcs.policy.scores import Scores
from fastcs.registry import all_kinds, class_names, kind_of, learner_class


def encode(value: Any, arrays: Arrays) -> Any:
    """A Record, or whatever it may hold, as JSON. Its arrays are appended to ``arrays``."""
    if is_estimator(value):
        value = learner_record(value)
    if isinstance(value, Record):
        return {name: encode(field, arrays) for name, field in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], Record):
        return [encode(record, arrays) for record in value]
    return to_json(value, arrays)


def stored_fields(stored: Any, arrays: dict[int, NDArray[Any]]) -> Fields:
    return Fields(stored, partial(_decode, arrays=arrays))


def _decode(stored: Any, arrays: dict[int, NDArray[Any]]) -> Any:
    if isinstance(stored, dict) and len(stored) > 1:  # a value has one key, the tag of its type
        return read_learner(stored_fields(stored, arrays))
    return from_json(stored, arrays)


def learner_record(learner: Any) -> Record:
    """A learner's parameters and, if it is fitted, what it learned."""
    if (kind := kind_of(learner)) is None:
        raise InputError(
            f"{type(learner).__name__} cannot be saved: a model file holds no code, and so only "
            f"{', '.join(class_names())}."
        )
    record = Record(kind=kind, parameters=Record(learner.get_params(deep=False)))
    for name in record["parameters"].keys() & {"costs", "noise_rates"}:  # may be of polars or Arrow
        record["parameters"][name] = labelled_matrix(
            record["parameters"][name], getattr(learner, "classes_", ())
        )
    if isinstance(learner, Scores) or not learner.__sklearn_is_fitted__():
        return record
    if isinstance(learner, Policy):
        record["fitted"] = policy_record(learner)
    else:
        record["fitted"] = Record(
            classes=learner.classes_,
            schema=_schema_record(learner.schema_),
            cost_matrix=learner.cost_matrix_,
            **learner._to_record(),
        )
        if not learner.cost_table_.is_plain:
            record["fitted"]["row_costs"] = costs_record(learner.cost_table_)
    if hasattr(learner, "file_format_"):
        record["fitted"]["file_format"] = Record(learner.file_format_)
    return record


def read_learner(fields: Fields) -> Any:
    kind = fields.value("kind", str)
    require(kind in all_kinds(), "it holds a kind of learner that this fastcs lacks")
    parameters = fields.record("parameters")
    learner = learner_class(kind)(
        **{name: parameters.anything(name) for name in parameters.names()}
    )
    learner._check_parameters()
    if "fitted" in fields:
        fitted = fields.record("fitted")
        (read_policy if isinstance(learner, Policy) else _read_fit)(learner, fitted)
        if "file_format" in fitted:
            learner.file_format_ = _read_file_format(fitted.record("file_format"))
    return learner


def _read_fit(learner: Any, fitted: Fields) -> None:
    learner.classes_ = classes = _read_classes(fitted)
    learner.schema_ = _read_schema(fitted.record("schema"))
    table = cost_table(fitted.floats("cost_matrix", (len(classes), len(classes))), classes)
    if "row_costs" in fitted:
        table = read_costs(fitted.record("row_costs"), classes, table.numbers)
    learner._keep_costs(table)
    learner._from_record(fitted)


def _read_file_format(fields: Fields) -> Remembered:
    known = {name: fields.value(name, kind) for name, kind in FIELDS.items() if name in fields}
    require(all(isinstance(mark, str) for mark in known.get("missing", ())), "a mark is no text")
    Options(**{name: value for name, value in known.items() if name != "kind"})  # checks them
    return known


def _read_classes(fields: Fields) -> Labels:
    classes = fields.value("classes", np.ndarray)
    require(classes.ndim == 1 and 0 < len(classes) <= MAX_CLASSES, "'classes' has a wrong shape")
    require(len(set(classes.tolist())) == len(classes), "a class occurs twice")
    return classes


def _schema_record(schema: Schema) -> Record:
    return Record(named=schema.named, columns=list(map(_column_record, schema.columns)))


def _column_record(column: Column) -> Record:
    return Record(
        name=column.name,
        kind=column.kind,
        categories=list(column.categories),
        precision=column.precision,
        zoned=column.zoned,
        duration=column.duration,
        missing_share=column.missing_share,
    )


def _read_schema(fields: Fields) -> Schema:
    columns = tuple(map(_read_column, fields.records("columns", MAX_COLUMNS)))
    require(len({column.name for column in columns}) == len(columns), "a column occurs twice")
    return Schema(columns, fields.value("named", bool))


def _read_column(fields: Fields) -> Column:
    kind, categories = fields.anything("kind"), tuple(fields.value("categories", list))
    require(kind in get_args(Kind), "a column is of an unknown kind")
    column = Column(
        fields.value("name", str),
        kind,
        categories,
        precision=fields.optional("precision", int),
        zoned=fields.optional("zoned", bool),
        duration=bool(fields.optional("duration", bool)),
        missing_share=fields.optional("missing_share", float),
    )
    require(column.precision in (None, 16, 32, 64), "a column has an unknown precision")
    require(0 <= (column.missing_share or 0) <= 1, "a column has a wrong share of missing values")
    most = MAX_CATEGORIES if column.has_categories else 0
    require(len(set(categories)) == len(categories) <= most, "a column has wrong categories")
    return column
