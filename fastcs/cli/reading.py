"""From a command's flags to a file's rows and costs, with word of how they were understood."""

import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcs.cli.flags import FileFormat, ProblemFlags
from fastcs.core.costs import cost_matrix, labelled_costs
from fastcs.core.errors import InputError, check_choice, listing
from fastcs.core.labels import Labels, encode_labels
from fastcs.io.cost_file import costs_by_label, read_cost_file
from fastcs.io.loading import load_table
from fastcs.io.noise_flag import rates_by_label
from fastcs.io.source import Options
from fastcs.io.table import Table
from fastcs.registry import LEARNERS
from fastcs.report.tables.plain import matrix_lines
from fastcs.study.problem import Problem


def reading_options(file_format: FileFormat, problem_flags: ProblemFlags | None = None) -> Options:
    problem_flags = problem_flags or ProblemFlags()
    return Options(
        header=not file_format.no_header,
        header_line=file_format.header_line,
        separator=file_format.separator,
        decimal=file_format.decimal,
        dates=file_format.dates,
        encoding=file_format.encoding or "utf-8",
        sheet=file_format.sheet,
        missing=file_format.missing or (),
        ignore=file_format.ignore or (),
        categorical=problem_flags.categorical or (),
        numeric=problem_flags.numeric or (),
        groups=problem_flags.group,
        checked=problem_flags.checked,
    )


def read_problem(
    file: Path, problem_flags: ProblemFlags, file_format: FileFormat, time: str | None = None
) -> Problem:
    """Read the file and the costs, and say on standard error how they were understood."""
    if problem_flags.cost and problem_flags.cost_file:
        raise InputError("Give --cost or --cost-file, not both.")
    options = replace(reading_options(file_format, problem_flags), time=time)
    table = load_table(file, problem_flags.target, options, needs_target=True)
    assert table.y is not None
    if table.y.nunique() < 2:
        raise InputError(
            f"Every row has the label {listing(table.y[:1])} in {table.y.name!r}. "
            "Learning needs two classes or more."
        )
    labels = table.y if table.test is None else pd.concat([table.y, table.test.y])
    notes: list[str] = []
    classes = encode_labels(labels)[0]
    costs = labelled_costs(_cost_matrix(problem_flags, table, classes, options, notes), classes)
    noise = problem_flags.noise
    rates = rates_by_label(noise, encode_labels(table.y)[0]) if noise else None
    print(table, file=sys.stderr)
    print_notes(notes)
    if np.array_equal(costs, cost_matrix(None, classes)):
        print("  Every error costs 1; --cost LABEL=COST sets a price.", file=sys.stderr)
    else:
        print(*(f"  {line}" for line in matrix_lines("Costs", costs)), sep="\n", file=sys.stderr)
    entry = {"path": str(file.expanduser().absolute()), "target": problem_flags.target}
    entry |= {
        key: value for key, value in asdict(options).items() if value != getattr(Options, key)
    }
    given = {key: value for key, value in entry.items() if value is not None}
    return Problem(table, given, table.y, costs, rates)


def _cost_matrix(
    problem_flags: ProblemFlags, table: Table, classes: Labels, options: Options, notes: list[str]
) -> Any:
    if table.costs is not None:
        is_overridden = problem_flags.cost or problem_flags.cost_file
        notes.append(f"The .costs file is {'overridden by the flag' if is_overridden else 'used'}.")
    if problem_flags.cost_file:
        return read_cost_file(problem_flags.cost_file.expanduser(), classes, options, notes)
    if problem_flags.cost:
        return costs_by_label(problem_flags.cost, classes)
    return cost_matrix(table.costs, classes)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"  Note: {note}", file=sys.stderr)


def learner_kind(name: str) -> str:
    kind = name.lower().replace("-", "_")
    check_choice("--learner", kind, LEARNERS)
    return kind
