"""A study's tables as plain text cells, which the terminal, the page and LaTeX each lay out."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from fastcs.report import text
from fastcs.report.view import SETTING, View

NAME_WIDTH = 32
MOST_LEVELS = 12
MOST_ROWS = 1_500  # in all tables of one kind
SATURATED, INCOMPLETE = "*", "!"
_MEANINGS = {
    SATURATED: "saturated: at least half of the fits gave every test row the same class.",
    INCOMPLETE: "some fits failed or have not run; the mean is of the others.",
}
RATE_TITLES = {
    "error_rate": "Error rate (S01)",
    "false_alarm_rate": "False alarms (FA)",
    "miss_rate": "Misses (ND)",
}


class Cell(NamedTuple):
    text: str
    error: str = ""  # a standard error
    marks: str = ""
    is_best: bool = False


class Section(NamedTuple):
    heading: str
    rows: list[list[Cell]]


class Table(NamedTuple):
    title: str
    header: list[str]  # a title may have two lines
    sections: list[Section]
    note: str = ""
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers
    bold_means: str = "the cheapest without an oracle's help."

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section.rows]

    @property
    def notes(self) -> list[str]:
        """The note, and the meaning of each mark that occurs."""
        used = {mark for row in self.rows for cell in row for mark in cell.marks}
        marks = [f"{mark} {meaning}" for mark, meaning in _MEANINGS.items() if mark in used]
        has_bold = any(cell.is_best for row in self.rows for cell in row)
        return [*[self.note] * bool(self.note), *[f"Bold: {self.bold_means}"] * has_bold, *marks]

    @property
    def error_widths(self) -> list[int]:
        """The characters of each column's longest standard error."""
        return [max(len(cell.error) for cell in cells) for cells in zip(*self.rows, strict=True)]


def place(view: View, *, level: bool = False) -> str:
    """The data set and noise of the first cell, for a title."""
    parts = [view.label("dataset", view.first("dataset"), NAME_WIDTH)]
    if view.whole.is_noisy:
        model = f"{view.first('noise').upper()} noise"
        parts.append(f"{text.level(view.first('noise_level'))} {model}" if level else model)
    return ", ".join(parts)


def costs_name(view: View, most: int = NAME_WIDTH) -> str:
    if view.costs.ratio is not None:
        return f"r = {view.costs.ratio:g}"
    return f"costs {view.label('costs', view.first('costs'), most)}"


def cost_tables(view: View, most_levels: int = MOST_LEVELS) -> Iterator[Table]:
    """Cost by method and noise level, for each data set and noise model."""
    for block in view.split("dataset", "noise"):
        shown = block.spread("noise_level", most_levels)
        actual = shown.actual_noise()
        header = [f"{text.level(level)}\n{text.percent(share)}" for level, share in actual.items()]
        sections = []
        for part in _first_parts(shown.split("costs")):
            rows = {method: [Cell(text.ABSENT)] * len(actual) for method in part.values("method")}
            for cell, entry in _cost_cells(part):
                rows[cell.method][actual.index.get_loc(cell.noise_level)] = entry
            named = [[_name(view, method), *row] for method, row in rows.items()]
            if part.is_simulation:
                named.append([Cell("Bayes limit"), *[_bayes_cost(part)] * len(actual)])
            sections.append(Section(_costs_heading(part), named))
        n_levels = len(block.values("noise_level"))
        note = f"Shows {len(actual)} of {n_levels} noise levels." if len(actual) < n_levels else ""
        title = f"Cost per row: {place(block)}"
        yield Table(title, ["Intended noise\nActual noise", *header], sections, note)


def score_tables(view: View) -> Iterator[Table]:
    """Cost, error rate, false alarms and misses, for each data set, noise model and level."""
    header = ["Method", "Cost\nper row", *(t.replace(" (", "\n% (") for t in RATE_TITLES.values())]
    for block in view.split("dataset", "noise", "noise_level"):
        sections = []
        for part in _first_parts(block.split("costs")):
            rows = [
                [_name(view, cell.method), entry, *(_rate(cell, rate) for rate in RATE_TITLES)]
                for cell, entry in _cost_cells(part)
            ]
            if bayes := part.bayes():
                rates = (Cell(_hundredths(bayes[rate])) for rate in RATE_TITLES)
                rows.append([Cell("Bayes limit"), _bayes_cost(part), *rates])
            sections.append(Section(_costs_heading(part, positive=True), rows))
        yield Table(f"Scores: {place(block, level=True)}", header, sections)


def dataset_tables(view: View) -> Iterator[Table]:
    """Table 1 of Zhu et al.: each data set's size, class shares and separability."""
    clean = view.cells[(view.cells["noise_level"] == 0) & (view.cells["n_fits"] == view.n_splits)]
    learners = view.description.definition.get("learners", {})
    blind = [name for name, keys in learners.items() if keys.get("cost_method") == "none"]
    is_blind = clean["learner"].isin(blind) & (clean["cleaning"] == "none")
    accuracy = (clean[is_blind] if is_blind.any() else clean).groupby("dataset")["accuracy"].max()
    rows = []
    for name in view.values("dataset"):
        data = view.description.datasets[name]
        shares = [f"{share:.2f}" for share in sorted(data.shares, reverse=True)]
        entries = [
            view.label("dataset", name, NAME_WIDTH),
            *(f"{count:,}" for count in (data.n_rows, data.n_columns, len(shares))),
            " : ".join(shares if len(shares) <= 3 else [shares[0], "…", shares[-1]]),
            text.percent(accuracy.get(name, math.nan)),
        ]
        rows.append([Cell(entry) for entry in entries])
    whose = "that of the tree that ignores costs" if is_blind.any() else "the highest of any cell"
    header = ["Data set", "Rows", "Columns", "Classes", "Class shares", "Accuracy"]
    if rows:
        yield Table("Data sets", header, [Section("", rows)], f"Accuracy on clean labels: {whose}.")


def filter_cells(view: View) -> pd.DataFrame:
    """Precision and recall by filter, named in ``learner``. No filter depends on the learner."""
    cells = view.cells[~view.cells["cleaning"].isin(["none", "oracle"])]
    cells = cells[(cells["noise_level"] > 0) & cells["filter_recall"].notna()]
    names = cells["cleaning"]
    if len(view.values("costs")) > 1:
        costs = {part.first("costs"): costs_name(part, 16) for part in view.split("costs")}
        names = names.mask(names == "cost_guided", names + ", " + cells["costs"].map(costs))
    fullest = cells.assign(learner=names).sort_values("n_fits", ascending=False, kind="stable")
    return fullest.drop_duplicates(["dataset", "noise", "noise_level", "learner"]).sort_index()


def filter_tables(view: View) -> Iterator[Table]:
    """Each filter's precision and recall against the flips that the study injected."""
    for block in view.part(filter_cells(view)).split("dataset", "noise"):
        cells = block.spread("noise_level", MOST_LEVELS).cells
        sections = []
        for figure, heading in (
            ("filter_precision", "Precision: % of the removed rows that had been flipped"),
            ("filter_recall", "Recall: % of the flipped rows that were removed"),
        ):
            grid = cells.pivot(index="learner", columns="noise_level", values=figure)
            rows = [
                [Cell(name), *(Cell(_hundredths(share)) for share in grid.loc[name])]
                for name in block.values("learner")
                if name in grid.index
            ]
            sections.append(Section(heading, rows))
        header = ["Intended noise", *map(text.level, grid.columns)]
        yield Table(f"Filters: {place(block)}", header, sections)


def failure_tables(view: View) -> Iterator[Table]:
    """Failed fits, counted by data set, learner and message."""
    folds = view.results.folds
    keys = ["dataset", "learner", "error"]
    counts = folds.loc[folds["error"].notna(), keys].value_counts()
    rows = [
        [
            Cell(view.label("dataset", dataset, NAME_WIDTH)),
            Cell(view.label("learner", learner, NAME_WIDTH)),
            Cell(f"{count:,}"),
            Cell(text.shorten(error, 300)),
        ]
        for (dataset, learner, error), count in counts.head(50).items()
    ]
    note = f"The 50 most frequent of {len(counts):,} kinds." if len(counts) > 50 else ""
    header = ["Data set", "Learner", "Fits", "Error"]
    if rows:
        yield Table("Failed fits", header, [Section("", rows)], note, (0, 1, 3))


def bounded(tables: Iterable[Table], most_rows: int = MOST_ROWS) -> list[Table]:
    """The tables up to ``most_rows`` rows in all. If that is not all, the last one says so."""
    kept: list[Table] = []
    room = most_rows
    for table in tables:
        size = len(table.rows)
        if size <= room:
            kept.append(table)
            room -= size
            continue
        last = kept.pop() if kept else table._replace(sections=_first_rows(table, room))
        return [*kept, last._replace(note=f"{last.note} Further rows are left out.".strip())]
    return kept


def _first_rows(table: Table, room: int) -> list[Section]:
    sections = []
    for heading, rows in table.sections:
        if room > 0:
            sections.append(Section(heading, rows[:room]))
        room -= len(rows)
    return sections


def _first_parts(parts: Iterable[View]) -> Iterator[View]:
    """Stops once there are more rows than ``bounded`` will keep."""
    n_rows = 0
    for part in parts:
        if n_rows > MOST_ROWS:
            return
        n_rows += part.cells["method"].nunique()
        yield part


def _costs_heading(view: View, *, positive: bool = False) -> str:
    bound = text.number(view.costs.saturation_cost)
    heading = f"{costs_name(view)}; the best constant answer costs {bound}"
    if not positive:
        return heading
    label = view.description.datasets[view.first("dataset")].classes[view.costs.positive]
    return f"{heading}; positive class: {text.shorten(label, 20)}"


def _cost_cells(view: View) -> Iterator[tuple[Any, Cell]]:
    """Each cell with its cost as text. All have the same decimals, so that they line up."""
    scale = _scale(view)
    winners = view.whole.least_costs
    for cell in view.cells.itertuples():
        marks = SATURATED * cell.saturated + INCOMPLETE * (cell.n_fits < view.n_splits)
        error = text.number(cell.cost_se, scale) if math.isfinite(cell.cost_se) else ""
        least = winners.get(tuple(getattr(cell, key) for key in SETTING), math.nan)
        is_best = math.isclose(cell.cost, least, rel_tol=1e-12) and cell.cleaning != "oracle"
        yield cell, Cell(text.number(cell.cost, scale), error, marks, is_best)


def _scale(view: View) -> float:
    """The size that settles the decimals: that of the cheaper costs, but not of a stray one."""
    sizes = sorted(abs(cost) for cost in view.cells["cost"].tolist() if abs(cost) > 0)
    return sizes[len(sizes) // 4] if sizes else math.nan


def _bayes_cost(view: View) -> Cell:
    return Cell(text.number(view.first("bayes_cost"), _scale(view)))


def _name(view: View, method: str) -> Cell:
    return Cell(view.label("method", method, NAME_WIDTH))


def _hundredths(share: float) -> str:
    return text.percent(share).removesuffix("%")


def _rate(cell: Any, rate: str) -> Cell:
    error = getattr(cell, f"{rate}_se")
    return Cell(_hundredths(getattr(cell, rate)), _hundredths(error) if error >= 0 else "")
