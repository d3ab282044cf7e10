"""What ``read_table`` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fastcs.core.errors import listing
from fastcs.io.columns.cells import Cells
from fastcs.io.source import Lines, counted
from fastcs.kernels.common.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Table:
    """The contents of a file, as ``read_table`` returns them. Printing it gives a summary.

    Attributes
    ----------
    X : DataFrame
        The features: numbers, dates, clock times and categories. Numbers are float64, unless the
        file stores float32.
    y : Series or None
        The labels: integers where all are written as such, else text. None without a target.
    lines : array of int
        The line of the file, or the row of the sheet, on which each row starts, counted from 1.
    costs : DataFrame or None
        From a C5.0 ``.costs`` file, as true × predicted class.
    sample_weight : array or None
        C5.0's ``case weight``, or the weights of an ARFF file's rows, unless a column was named.
    groups, time, checked : Series or None
        The columns that were named for these.
    test : Table or None
        The rows of a C5.0 ``.test`` file.
    notes : tuple of str
        Each guess that was made, and each row or column that was left out.
    """

    X: pd.DataFrame
    y: pd.Series | None
    lines: Lines
    costs: pd.DataFrame | None = None
    sample_weight: Floats | None = None
    groups: pd.Series | None = None
    time: pd.Series | None = None
    checked: pd.Series | None = None
    test: "Table | None" = None
    notes: tuple[str, ...] = ()
    _has_weight_column: bool = False  # a study uses ARFF's or C5.0's weights only if told to
    _typed_by_user: list[str] = field(default_factory=list)  # as categorical or numeric
    _repeated_identifiers: dict[str, pd.Categorical] = field(default_factory=dict)  # not in X
    _extra: dict[str, Cells] = field(default_factory=dict)  # by the names in ``Options.extra``
    _new_categories: dict[str, Any] = field(default_factory=dict)  # see `Matcher`
    _origin: str = field(default="")
    _file_format: dict[str, Any] = field(default_factory=dict)  # for a model to remember

    def __repr__(self) -> str:
        size = f"{counted(len(self.X), 'row')}, {counted(self.X.shape[1], 'feature')}"
        parts = [f"{self._origin}: {size}"]
        if self.y is not None:
            counts = self.y.value_counts().items()
            shown = [f"{label!r} ({count:,})" for label, count in counts]
            more = f" and {len(shown) - 10:,} more" if shown[10:] else ""
            parts.append(f"  Classes of {self.y.name!r}: {', '.join(shown[:10])}{more}")
        titles = {"f": "Numbers", "M": "Dates", "O": "Clock times", "C": "Categories"}
        kinds = ["C" if dtype == "category" else dtype.kind for dtype in self.X.dtypes]
        for kind, title in titles.items():
            if names := [name for name, its in zip(self.X, kinds, strict=True) if its == kind]:
                parts.append(f"  {title}: {listing(names, 12)}")
        if n_missing := int(self.X.isna().sum().sum()):
            parts.append(f"  Missing: {counted(n_missing, 'cell')}")
        if self.sample_weight is not None:
            parts.append("  Rows have weights")
        if self.groups is not None:
            parts.append(f"  Groups of {self.groups.name!r}: {self.groups.nunique():,}")
        if self.time is not None:
            span = self.time.sort_values().iloc[[0, -1]].astype(str)
            parts.append(f"  Times of {self.time.name!r}: {' to '.join(span)}")
        if self.checked is not None:
            is_checked = self.checked.notna()
            n_wrong = (self.checked != self.y)[is_checked].sum()
            parts.append(
                f"  Checked in {self.checked.name!r}: {counted(is_checked.sum(), 'row')}, "
                f"{n_wrong:,} with a wrong label"
            )
        if self.test is not None:
            parts.append(f"  Test rows: {len(self.test.X):,}")
        return "\n".join([*parts, *(f"  Note: {note}" for note in self.notes)])
