"""What compare, fit and audit start from: a file's labelled rows and the costs of errors."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.cli.flags import FileFormat, Problem
from fastcs.cli.layout import matrix_lines
from fastcs.core.costs import cost_matrix, labelled_costs
from fastcs.core.errors import InputError, check_choice, listing
from fastcs.core.labels import Labels, encode_labels
from fastcs.core.metrics import average_cost
from fastcs.core.saturation import constant_answer_costs
from fastcs.io.cost_file import costs_by_label, read_cost_file
from fastcs.io.loading import load_table
from fastcs.io.source import Options
from fastcs.io.table import Table
from fastcs.registry import LEARNERS
from fastcs.study.design.learner_definitions import make_learner


class Job(NamedTuple):
    table: Table
    y: pd.Series
    all_costs: pd.DataFrame  # true × predicted; test rows may have a class that ``y`` lacks

    @property
    def costs(self) -> pd.DataFrame:
        learned = self.all_costs.index.isin(self.y.unique())
        return self.all_costs.loc[learned, learned]

    def fit(self, learner: Any) -> Any:
        learner.set_params(costs=self.costs)
        return learner.fit(self.table.X, self.y, sample_weight=self.table.sample_weight)

    def best_constant(self) -> tuple[Any, float]:
        """The cheapest answer to give to every row, and its cost per row."""
        shares = self.y.value_counts(normalize=True)[self.costs.index].to_numpy()
        costs = constant_answer_costs(shares, self.costs.to_numpy())
        return self.costs.index.tolist()[costs.argmin()], float(costs.min())

    def test_cost(self, model: Any = None) -> float:
        """The cost per row of a C5.0 ``.test`` file, for a model or else the best constant."""
        test = self.table.test
        assert test is not None
        assert test.y is not None
        answers = model.predict(test.X) if model else [self.best_constant()[0]] * len(test.y)
        return average_cost(test.y, answers, self.all_costs)


def reading_options(file_format: FileFormat, problem: Problem | None = None) -> Options:
    problem = problem or Problem()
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
        categorical=problem.categorical or (),
        numeric=problem.numeric or (),
    )


def read_job(file: Path, problem: Problem, file_format: FileFormat) -> Job:
    """Read the file and the costs, and say on standard error how they were understood."""
    if problem.cost and problem.cost_file:
        raise InputError("Give --cost or --cost-file, not both.")
    options = reading_options(file_format, problem)
    table = load_table(file, problem.target, options, needs_target=True)
    assert table.y is not None
    if table.y.nunique() < 2:
        raise InputError(
            f"Every row has the label {listing(table.y[:1])} in {table.y.name!r}. "
            "Learning needs two classes or more."
        )
    labels = table.y if table.test is None else pd.concat([table.y, table.test.y])
    notes: list[str] = []
    classes = encode_labels(labels)[0]
    costs = labelled_costs(_cost_matrix(problem, table, classes, options, notes), classes)
    print(table, file=sys.stderr)
    print_notes(notes)
    if np.array_equal(costs, cost_matrix(None, classes)):
        print("  Every error costs 1; --cost LABEL=COST sets a price.", file=sys.stderr)
    else:
        print(*(f"  {line}" for line in matrix_lines("Costs", costs)), sep="\n", file=sys.stderr)
    return Job(table, table.y, costs)


def _cost_matrix(
    problem: Problem, table: Table, classes: Labels, options: Options, notes: list[str]
) -> Any:
    if table.costs is not None:
        is_overridden = problem.cost or problem.cost_file
        notes.append(f"The .costs file is {'overridden by the flag' if is_overridden else 'used'}.")
    if problem.cost_file:
        return read_cost_file(problem.cost_file.expanduser(), classes, options, notes)
    if problem.cost:
        return costs_by_label(problem.cost, classes)
    return cost_matrix(table.costs, classes)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"  Note: {note}", file=sys.stderr)


def learner_kind(name: str) -> str:
    kind = name.lower().replace("-", "_")
    check_choice("--learner", kind, LEARNERS)
    return kind


def new_learner(kind: str, settings: Mapping[str, Any] | None = None, **usual: Any) -> Any:
    """``usual`` parameters, such as the seed, go to a learner only if it has them."""
    learner = make_learner(kind, settings)
    known = learner.get_params(deep=False).keys() - (settings or {}).keys()
    return learner.set_params(**{name: usual[name] for name in usual.keys() & known})
