"""The flags that several commands share, as dataclasses that Typer can take apart."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fastcs.core.errors import InputError

Repeated = list[str] | None
File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="CSV, TSV, a workbook, Parquet, ARFF, C5.0's .data, SPSS, Stata or libsvm.",
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that fastcs fit saved.")]
ModelAndFile = Annotated[
    list[Path],
    Argument(
        metavar="[MODEL] FILE",
        help="A file that fastcs fit saved, unless --scores stands in for it, and a table.",
    ),
]
Weight = Annotated[
    str | None, Option(metavar="COLUMN", help="How much each row counts, relative to the others.")
]
Checked = Annotated[
    str | None, Option(metavar="COLUMN", help="The true labels of verified rows, blank elsewhere.")
]
Chance = Annotated[
    str | None,
    Option(
        metavar="COLUMN|random",
        help="With --checked: the chance from audit --plan, or random if rows were picked so.",
    ),
]
BaseRates = Annotated[
    Repeated, Option(metavar="LABEL=SHARE", help="The true share of a label, such as bad=7%.")
]
Target = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The labels: a name, or a position from 1 (-1 is the last)."),
]
Capacities = Annotated[
    Repeated,
    Option(
        metavar="DECISION=N",
        help="At most N rows of the file, or a share such as 5%, get this class or action.",
    ),
]
NoReport = Annotated[
    bool, Option("--no-report", help="Write folds.csv and summary.csv, but no figures or page.")
]
CsvOut = Annotated[
    Path | None, Option(metavar="CSV", help="Write here, and not to standard output.")
]
Keep = Annotated[
    Repeated, Option(metavar="COLUMN", help="Copy this column, such as an id, to the output.")
]
Monotone = Annotated[
    Repeated,
    Option(
        metavar="COLUMN=up|down:LABEL",
        help="As this column rises, LABEL may only get likelier (up) or less likely (down), as in "
        "debt=up:bad. Without :LABEL, this concerns the second label in sorted order.",
    ),
]
Seed = Annotated[
    int, Option(min=0, max=2**31 - 1, metavar="N", help="The seed of every random draw.")
]


def _checked_jobs(count: int) -> int:
    if not 0 < abs(count) <= 1_024:
        raise InputError(
            f"--jobs must be from 1 to 1,024 threads, or -1 for all cores, not {count}."
        )
    return count


Jobs = Annotated[
    int,
    Option(
        "--jobs", "-j", metavar="N", callback=_checked_jobs, help="Cores to use; -1 is all of them."
    ),
]


@dataclass(frozen=True)
class FileFormat:
    """The flags that say how a file is written."""

    no_header: Annotated[bool, Option("--no-header", help="The file has no column names.")] = False
    header_line: Annotated[
        int | None, Option(metavar="N", help="The line of the column names.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="One character, 'tab' or 'space'.")
    ] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None
    dates: Annotated[
        str | None, Option(metavar="day-first|month-first", help="How to read 01/02/2024.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="If not utf-8: cp1252, utf-16 and so on.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    missing: Annotated[
        Repeated, Option(metavar="TEXT", help="One more text that means a missing value.")
    ] = None
    ignore: Annotated[Repeated, Option(metavar="COLUMN", help="Leave this column out.")] = None


@dataclass(frozen=True)
class CostFlags:
    """The flags that give the costs."""

    cost: Annotated[
        Repeated,
        Option(
            metavar="LABEL=COST",
            help="The cost of an error on a row of this label (1 by default), or of an action. "
            "A number, or a formula such as 'bad=0.75 * amount'.",
        ),
    ] = None
    action: Annotated[
        Repeated,
        Option(metavar="NAME", help="A decision other than a label, such as review."),
    ] = None
    cost_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="A whole matrix: true classes down, decisions across."),
    ] = None


@dataclass(frozen=True)
class ModelFlags(CostFlags):
    """The flags that stand in for a saved model's costs or capacity, or for the model itself."""

    scores: Annotated[
        Repeated,
        Option(
            metavar="LABEL=COLUMN",
            help="In place of MODEL: the column that holds this label's probability.",
        ),
    ] = None
    capacity: Capacities = None


@dataclass(frozen=True)
class WordingFlags:
    """The flags that put a report in the reader's own words."""

    name: Annotated[
        Repeated,
        Option(metavar="DECISION=NAME", help="What to call a decision, as in bad=decline."),
    ] = None
    unit: Annotated[str | None, Option(metavar="SIGN", help="The currency, such as €.")] = None


@dataclass(frozen=True)
class ProblemFlags(CostFlags):
    """The flags that say what to learn from a file: the labels, costs and column types."""

    target: Target = None
    cost_only: Annotated[
        Repeated, Option(metavar="COLUMN", help="Formulas may read this column, but no learner.")
    ] = None
    weight: Weight = None
    categorical: Annotated[
        Repeated, Option(metavar="COLUMN", help="Read this column as categories, as written.")
    ] = None
    numeric: Annotated[Repeated, Option(metavar="COLUMN", help="Read this column as numbers.")] = (
        None
    )
    group: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Hold out together the rows that share a value, such as a customer. By default, a "
            "repeated id is found and used.",
        ),
    ] = None
    checked: Checked = None
    chance: Chance = None
    base_rate: BaseRates = None
    noise: Annotated[
        Repeated,
        Option(
            metavar="none|LABEL=RATE",
            help="Trust the labels (none), or give the share of a true class that is mislabelled.",
        ),
    ] = None


def as_arguments(flags: FileFormat | ProblemFlags) -> list[str]:
    """Turn the flags back into the words of a command line."""
    words = []
    for field in fields(flags):
        flag, value = f"--{field.name.replace('_', '-')}", getattr(flags, field.name)
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            for item in value if isinstance(value, list) else [value]:
                words += [flag, str(item)]
    return words


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in declared.items() if is_dataclass(p.annotation)
    }
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, whole in declared.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [whole]
        )
    ]

    @wraps(command)
    def expanded(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    vars(expanded)["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
