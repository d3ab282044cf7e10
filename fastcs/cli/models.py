"""The model that a command decides by: a saved one or columns of scores, under the given costs."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcs.cli.assignments import by_name, split_assignment
from fastcs.cli.flags import FileFormat, ModelFlags
from fastcs.cli.reading import given_costs, print_notes, reading_options, remembered_format
from fastcs.core.errors import InputError, listing
from fastcs.core.labels import Labels, encode_labels
from fastcs.io.columns.categories import parse_labels
from fastcs.io.columns.cells import Cells
from fastcs.io.cost_file import true_labels_in
from fastcs.io.formats import open_source
from fastcs.io.matching import Vocabulary
from fastcs.io.remembered import open_like
from fastcs.io.source import Options, all_rows
from fastcs.persistence.model_file import load
from fastcs.policy.policy import Policy
from fastcs.policy.scores import Scores

_OPPOSITES = {"1": "0", "0": "1", "yes": "no", "no": "yes"}


def model_and_file(paths: list[Path], flags: ModelFlags) -> tuple[Path | None, Path]:
    if len(paths) == 1 if flags.scores else len(paths) == 2:
        return None if flags.scores else paths[0].expanduser(), paths[-1]
    if flags.scores:
        raise InputError("--scores stands in for the model, so give only the FILE.")
    raise InputError("Give a MODEL and a FILE, or a FILE with --scores LABEL=COLUMN.")


def read_model(
    path: Path | None, file: Path, flags: ModelFlags, file_format: FileFormat, target: str | None
) -> Any:
    """A learner as it was saved, or else a `Policy`."""
    options, notes = reading_options(file_format), list[str]()
    if path is None:
        model = Policy(_scores(file, flags, options, target))
    else:
        model = load(path)
        model = Policy(model) if isinstance(model, Scores) else model
    columns = []
    if flags.cost_file:  # whose formulas are told from remarks by the columns that they read
        own, remembered = model.schema_, remembered_format(model, file_format)
        source = open_like(remembered, file, options.expecting(own.names), own, whole=False)
        columns = [*own.names, *source.names]
    named = _cost_names(flags)
    kept = [str(name) for name in model.cost_table_.actions if named.find(str(name)) is not None]
    flags = replace(flags, action=list(dict.fromkeys([*(flags.action or ()), *kept])))
    if costs := given_costs(flags, model.classes_, options, notes, columns):
        model = as_policy(model).set_params(
            costs=costs.to_frame(), actions=[*costs.actions] or None
        )
        model._cutoffs = None
    print_notes(notes)
    return model


def as_policy(model: Any) -> Policy:
    if isinstance(model, Policy):
        return model
    policy: Any = Policy(model)
    policy.file_format_ = getattr(model, "file_format_", {})
    return policy


def with_spare_cutoffs(policy: Policy, X: pd.DataFrame) -> Policy:
    """A command keeps to a capacity exactly. Cut-offs serve SQL, and files of too few rows."""
    if not policy.capacity:
        return policy
    policy = policy.with_cutoffs(X)
    assert policy._cutoffs is not None
    policy._cutoffs = policy._cutoffs._replace(always_apply=False)
    return policy


def _scores(file: Path, flags: ModelFlags, options: Options, target: str | None) -> Scores:
    given = [split_assignment("--scores", text, "LABEL=COLUMN") for text in flags.scores or ()]
    options = options.expecting([target, *(column for _, column in given)])
    source = open_source(file, options, whole=target is not None)
    labels: list[Any] = []
    if target is not None:
        cells = Cells(source, all_rows(source), source.position(target, "target"))
        labels = parse_labels(cells, verbatim=False).categories.tolist()
    if len(labels) < 2:
        labels = _completed(labels, [label for label, _ in given], flags, options, source.names)
    classes = encode_labels(labels)[0]
    keys = by_name("--scores", flags.scores or (), classes, "LABEL=COLUMN")
    if len(lacking := [label for label in classes.tolist() if label not in keys]) > 1:
        raise InputError(
            f"--scores gives no column for {listing(lacking)}. Only one may go without."
        )
    columns = {label: source.names[source.position(key, "scores")] for label, key in keys.items()}
    return Scores(columns, classes.tolist())


def _completed(
    labels: list[Any], scored: list[str], flags: ModelFlags, options: Options, columns: list[str]
) -> list[Any]:
    """Without labels in the file, the classes are those that the flags and the costs name."""
    actions = Vocabulary(flags.action or ())
    texts = [
        *scored,
        *(name for name in _cost_names(flags).values if actions.find(str(name)) is None),
    ]
    if flags.cost_file:
        known: Labels = np.array(scored, object)
        texts += true_labels_in(flags.cost_file.expanduser(), known, options, columns)
    for text in texts:
        if Vocabulary(labels).find(str(text)) is None:
            labels = [*labels, text]
    names = list(map(str, labels))
    if len(names) == 1:
        names.append(_OPPOSITES.get(names[0], f"not {names[0]}"))
    with suppress(ValueError):
        return list(map(int, names))
    return names


def _cost_names(flags: ModelFlags) -> Vocabulary:
    """What stands before the first equals sign of each ``--cost``, unless that is part of <=."""
    return Vocabulary(re.split("(?<![<>])=", text)[0].strip() for text in flags.cost or ())
