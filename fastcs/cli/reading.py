"""Reading a command's file and costs, and telling the user how they were understood."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcs.analysis.problem import Problem
from fastcs.cleaning.checks import checked_chances
from fastcs.cli.assignments import capacity_by_name, costs_by_label, rates_by_label, shares_by_label
from fastcs.cli.flags import CostFlags, FileFormat, ProblemFlags, Repeated
from fastcs.cli.grouping import group_by_repeated_id
from fastcs.core.base_rates import known_shares
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import cost_matrix, cost_table
from fastcs.core.errors import InputError, check_choice, listing
from fastcs.core.labels import Labels, encode_labels
from fastcs.data.column import EmptyColumnWarning
from fastcs.io.columns.numbers import parse_numbers
from fastcs.io.cost_file import read_cost_file
from fastcs.io.loading import load_table
from fastcs.io.matching import Vocabulary
from fastcs.io.names import positions_of
from fastcs.io.remembered import Remembered
from fastcs.io.source import Options
from fastcs.io.table import Table
from fastcs.registry import LEARNERS
from fastcs.report.costs import cost_lines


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
        numeric=[*(problem_flags.numeric or ()), *(problem_flags.cost_only or ())],
        sample_weight=problem_flags.weight,
        groups=problem_flags.group,
        checked=problem_flags.checked,
    )


def read_problem(
    file: Path,
    problem_flags: ProblemFlags,
    file_format: FileFormat,
    time: str | None = None,
    capacity: Repeated = None,
) -> Problem:
    """Read the file and the costs, and say on standard error how they were understood."""
    options = replace(reading_options(file_format, problem_flags), time=time)
    if (chance := problem_flags.chance) and not problem_flags.checked:
        raise InputError("--chance goes with --checked.")
    if problem_flags.base_rate and problem_flags.noise:
        raise InputError("Give --base-rate or --noise, not both: it is evidence on the rates.")
    extra = [] if chance is None or is_random(chance) else [("chance", chance)]
    options = replace(options, ignore=[*options.ignore, *(key for _, key in extra)])
    table = load_table(file, problem_flags.target, replace(options, extra=extra), needs_target=True)
    if stray := _plans_chance(table):
        raise InputError(
            f"The column {stray!r} is filled on the checked rows alone, as that of audit --plan "
            f"is, and would leak into the model. Give --chance {stray}, or --ignore it."
        )
    assert table.y is not None
    if table.y.nunique() < 2:
        raise InputError(
            f"Every row has the label {listing(table.y[:1])} in {table.y.name!r}. "
            "Learning needs two classes or more."
        )
    labels = table.y if table.test is None else pd.concat([table.y, table.test.y])
    notes: list[str] = []
    classes = encode_labels(labels)[0]
    costs = given_costs(problem_flags, classes, options, notes, table.X.columns.tolist())
    if table.costs is not None:
        notes.insert(0, f"The .costs file is {'overridden by the flag' if costs else 'used'}.")
    costs = costs or cost_table(table.costs, classes)
    cost_only = _cost_only_columns(problem_flags.cost_only or [], table.X)
    notes += [f"{listing(cost_only)} serves the costs, and is no feature."] * bool(cost_only)
    features = table.X.columns
    table = group_by_repeated_id(table, {name for f in costs.formulas for name in f.columns})
    assert table.y is not None
    if table.groups is not None and options.groups is None:
        ids = features.difference([*table.X, table.groups.name]).tolist()
        options = replace(options, groups=str(table.groups.name), ignore=[*options.ignore, *ids])
    noise = problem_flags.noise
    rates = rates_by_label(noise, encode_labels(table.y)[0]) if noise else None
    understood = described_costs(costs, table)
    if costs.is_plain and np.array_equal(costs.numbers, cost_matrix(None, classes)):
        understood = "  Every error costs 1; --cost LABEL=COST sets a price."
    print(table, file=sys.stderr)
    print_notes(notes)
    print(understood, file=sys.stderr)
    entry = {"path": str(file.expanduser().absolute()), "target": problem_flags.target}
    entry |= {
        key: value for key, value in asdict(options).items() if value != getattr(Options, key)
    }
    given = {key: value for key, value in entry.items() if value is not None}
    limits = capacity_by_name(capacity or (), costs.decisions) or None
    problem = Problem(table, given, table.y, costs.to_frame(), rates, cost_only, limits)
    if shares := shares_by_label(problem_flags.base_rate or (), problem.costs.index.to_numpy()):
        known_shares(shares, problem.costs.index.to_numpy())
        problem = problem._replace(base_rate={str(key): share for key, share in shares.items()})
    if chance:
        checked = problem.costs.index.get_indexer(table.checked).astype(np.int32)
        problem = problem._replace(chances=checked_chances(read_chance(chance, table), checked))
    return problem


def is_random(chance: str) -> bool:
    return chance.strip().lower() == "random"


def read_chance(flag: str | None, table: Table) -> Any:
    """The ``chance`` that Python takes."""
    if flag is None or is_random(flag):
        return flag and "random"
    lines = pd.Index(table.lines, name="line")
    return pd.Series(parse_numbers(table._extra["chance"], required=True), lines, float)


def _plans_chance(table: Table) -> str | None:
    if table.checked is None:
        return None
    names = [table.X.columns[at] for at in positions_of("chance", table.X.columns.tolist())]
    is_checked = table.checked.notna().to_numpy()
    return next(
        (n for n in names if table.X[n].hasnans and table.X[n][is_checked].notna().all()), None
    )


def _cost_only_columns(keys: list[str], X: pd.DataFrame) -> tuple[str, ...]:
    names, found = X.columns.tolist(), []
    for key in keys:
        for part in [key] if positions_of(key, names) else key.split(","):
            if not (places := positions_of(part, names)):
                raise InputError(
                    f"--cost-only names {part!r}, but the columns are {listing(names)}."
                )
            found.append(names[places[0]])
    if found and set(found) == set(names):
        raise InputError("--cost-only leaves no column to learn from.")
    return tuple(dict.fromkeys(found))


def silence_empty_column_warning() -> None:
    """Hide the warning about each block of rows: a note covers the whole file instead."""
    warnings.simplefilter("ignore", EmptyColumnWarning)


def remembered_format(model: Any, file_format: FileFormat) -> Remembered:
    remembered = dict(getattr(model, "file_format_", {}))
    if file_format.encoding:  # which may be the default, utf-8
        remembered.pop("encoding", None)
    return remembered


def described_costs(costs: CostTable, table: Table) -> str:
    """Describe the costs and each formula's range. Refuse a formula that fails on a row."""
    row_costs = costs.on(table.X.set_axis(pd.Index(table.lines, name="line")))
    return "\n".join(f"  {line}" for line in cost_lines(costs, row_costs.ranges()))


def given_costs(
    flags: CostFlags, classes: Labels, options: Options, notes: list[str], columns: list[str]
) -> CostTable | None:
    """``columns`` are those that a formula may read."""
    if flags.cost and flags.cost_file:
        raise InputError("Give --cost or --cost-file, not both.")
    actions = [name.strip() for name in flags.action or ()]
    for name in actions:
        if not name or "=" in name or Vocabulary(classes.tolist()).find(name) is not None:
            raise InputError(
                f"--action {name!r} must name a decision other than a label. Give its price "
                "with --cost: --action review --cost review=12."
            )
    if flags.cost_file:
        return read_cost_file(
            flags.cost_file.expanduser(), classes, options, notes, actions, columns
        )
    return costs_by_label(flags.cost or (), classes, actions) if flags.cost or actions else None


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"  Note: {note}", file=sys.stderr)


def learner_kind(name: str, flag: str = "--learner") -> str:
    kind = name.lower().replace("-", "_")
    check_choice(flag, kind, LEARNERS)
    return kind
