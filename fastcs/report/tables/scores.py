"""The tables of a study's scores, data sets, filters and failed fits."""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import pandas as pd

from fastcs.analysis.methods import is_arm
from fastcs.report import text
from fastcs.report.tables.text_table import INCOMPLETE, SATURATED, Entry, Section, TextTable
from fastcs.report.view import View

MOST_LEVELS = 12
RATE_TITLES = {
    "error_rate": "Error rate (S01)",
    "false_alarm_rate": "False alarms (FA)",
    "miss_rate": "Misses (ND)",
}


def place(view: View, *, level: bool = False) -> str:
    """The data set, noise and training size of the first cell, for a title."""
    parts = [view.label("dataset")]
    if view.whole.is_noisy:
        model = f"{view.noise_name()} noise"
        parts.append(f"{text.level(view.first('noise_level'))} {model}" if level else model)
    return ", ".join(parts + view.size_title())


def cost_tables(view: View, most_levels: int = MOST_LEVELS) -> Iterator[TextTable]:
    """Cost by method and noise level, for each data set and noise model."""
    for block in view.split("dataset", "noise", *view.size_keys):
        shown = block.spread("noise_level", most_levels)
        actual = shown.actual_noise()
        header = [f"{text.level(level)}\n{text.percent(share)}" for level, share in actual.items()]
        sections = map(_cost_section, shown.split("costs"), repeat(actual.index))
        n_levels = len(block.values("noise_level"))
        note = f"Shows {len(actual)} of {n_levels} noise levels." if len(actual) < n_levels else ""
        title = f"Cost per row: {place(block)}"
        yield TextTable(title, ["Intended noise\nActual noise", *header], sections, note)


def score_tables(view: View) -> Iterator[TextTable]:
    """Cost, error rate, false alarms and misses, for each data set, noise model and level."""
    header = ["Method", "Cost\nper row", *(t.replace(" (", "\n% (") for t in RATE_TITLES.values())]
    for block in view.split("dataset", "noise", "noise_level", *view.size_keys):
        sections = map(_score_section, block.split("costs"))
        yield TextTable(f"Scores: {place(block, level=True)}", header, sections)


def metric_tables(view: View) -> Iterator[TextTable]:
    """The study's own metrics, laid out as the scores are."""
    names = list(view.description.metrics)
    header = ["Method", *text.short_names(names, 20).values()]
    for block in view.split("dataset", "noise", "noise_level", *view.size_keys) if names else ():
        sections = map(_metric_section, block.split("costs"), repeat(names))
        yield TextTable(f"Metrics: {place(block, level=True)}", header, sections)


def dataset_tables(view: View) -> Iterator[TextTable]:
    """Table 1 of Zhu et al.: each data set's size, class shares and separability."""
    cells = view.largest().in_practice().cells
    clean = cells[(cells["noise_level"] == 0) & (cells["n_fits"] == view.n_splits)]
    learners = view.description.definition.get("learners", {})
    blind = [name for name, keys in learners.items() if keys.get("cost_method") == "none"]
    is_blind = clean["learner"].isin(blind) & is_arm(clean["cleaning"], view.description, "none")
    clean = clean[is_blind] if is_blind.any() else clean
    best = clean.sort_values("accuracy", ascending=False, kind="stable").drop_duplicates("dataset")
    most_accurate = {cell.first("dataset"): cell for cell in view.part(best).split("dataset")}
    rows = []
    for name in view.values("dataset"):
        data = view.description.datasets[name]
        shares = [f"{share:.2f}" for share in sorted(data.shares, reverse=True)]
        entries = [
            view.label("dataset", name),
            *(f"{count:,}" for count in (data.n_rows, data.n_columns, len(shares))),
            " : ".join(shares if len(shares) <= 3 else [shares[0], "…", shares[-1]]),
        ]
        if cell := most_accurate.get(name):
            costs = [] if is_blind.any() else [cell.costs_name(16)]
            whose = ", ".join([cell.label("method"), *costs])
            entries += [text.percent(cell.first("accuracy")), whose]
        rows.append([Entry(entry) for entry in entries + [text.ABSENT] * (7 - len(entries))])
    among = "any tree that ignores costs" if is_blind.any() else "any method under any costs"
    header = [
        "Data set",
        "Rows",
        "Columns",
        "Classes",
        "Class shares",
        "Best accuracy",
        "Reached by",
    ]
    if rows:
        note = f"Best accuracy: the highest, without added noise, of {among}."
        yield TextTable("Data sets", header, [Section("", rows)], note)


def filter_cells(view: View) -> pd.DataFrame:
    """Precision and recall by filter, named in ``learner``. No filter depends on the learner."""
    cells = view.cells[~is_arm(view.cells["cleaning"], view.description, "none", "oracle")]
    cells = cells[cells["filter_recall"].notna()]
    keys = [key for key in view.setting if key != "costs"]
    names = cells["cleaning"].map(text.short_names(view.whole.values("cleaning"), 32))
    if len(view.values("costs")) > 1 and len(cells):
        costs = {part.first("costs"): part.costs_name(16) for part in view.split("costs")}
        # Only its figures tell whether a user's function heeds the costs.
        figures = cells.groupby([*keys, "method"])[["filter_precision", "filter_recall"]]
        varies = (figures.transform("max") - figures.transform("min") > 1e-12).any(axis="columns")
        is_own = is_arm(cells["cleaning"], view.description, None)
        heeds = is_arm(cells["cleaning"], view.description, "cost_guided")
        heeds |= is_own & varies.groupby(names).transform("any")
        names = names.mask(heeds, names + ", " + cells["costs"].map(costs))
    fullest = cells.assign(learner=names).sort_values("n_fits", ascending=False, kind="stable")
    return fullest.drop_duplicates([*keys, "learner"]).sort_index()


def filter_tables(view: View) -> Iterator[TextTable]:
    """Each filter's precision and recall against the flips that the study injected."""
    for block in view.part(filter_cells(view)).split("dataset", "noise", *view.size_keys):
        cells = block.spread("noise_level", MOST_LEVELS).cells
        sections = []
        for figure, heading in (
            ("filter_precision", "Precision: % of the removed rows that had been flipped"),
            ("filter_recall", "Recall: % of the flipped rows that were removed"),
        ):
            grid = cells.pivot(index="learner", columns="noise_level", values=figure)
            rows = [
                [Entry(name), *(Entry(_hundredths(share)) for share in grid.loc[name])]
                for name in block.values("learner")
                if name in grid.index
            ]
            sections.append(Section(heading, rows))
        header = ["Intended noise", *map(text.level, grid.columns)]
        yield TextTable(f"Filters: {place(block)}", header, sections)


def failure_tables(view: View) -> Iterator[TextTable]:
    """Failed fits, counted by data set, learner and message."""
    folds = view.folds
    keys = ["dataset", "learner", "error"]
    counts = folds.loc[folds["error"].notna(), keys].value_counts()
    rows = [
        [
            Entry(view.label("dataset", dataset)),
            Entry(view.label("learner", learner)),
            Entry(f"{count:,}"),
            Entry(text.shorten(error, 300)),
        ]
        for (dataset, learner, error), count in counts.head(50).items()
    ]
    note = f"The 50 most frequent of {len(counts):,} kinds." if len(counts) > 50 else ""
    header = ["Data set", "Learner", "Fits", "Error"]
    if rows:
        yield TextTable("Failed fits", header, [Section("", rows)], note, (0, 1, 3))


def _cost_section(view: View, levels: pd.Index) -> Section:
    rows = {method: [Entry(text.ABSENT)] * len(levels) for method in view.values("method")}
    for cell, entry in _cost_cells(view):
        rows[cell.method][levels.get_loc(cell.noise_level)] = entry
    named = [[_name(view, method), *row] for method, row in rows.items()]
    if view.is_simulation:
        named.append([Entry("Bayes limit"), *[_bayes_cost(view)] * len(levels)])
    return Section(_costs_heading(view), named)


def _score_section(view: View) -> Section:
    rows = [
        [_name(view, cell.method), entry, *(_rate(cell, rate) for rate in RATE_TITLES)]
        for cell, entry in _cost_cells(view)
    ]
    if bayes := view.bayes():
        rates = (Entry(_hundredths(bayes[rate])) for rate in RATE_TITLES)
        rows.append([Entry("Bayes limit"), _bayes_cost(view), *rates])
    label = view.description.datasets[view.first("dataset")].classes[view.costs.positive]
    return Section(f"{_costs_heading(view)}; positive class: {text.shorten(label, 20)}", rows)


def _metric_section(view: View, names: list[str]) -> Section:
    columns = [[_name(view, method) for method in view.cells["method"]]]
    for name in names:
        scale = view.cells[name].abs().max()
        columns.append(
            [
                Entry(text.number(mean, scale), text.number(error, scale) if error >= 0 else "")
                for mean, error in view.cells[[name, f"{name}_se"]].to_numpy()
            ]
        )
    return Section(view.costs_name(), [list(row) for row in zip(*columns, strict=True)])


def _costs_heading(view: View) -> str:
    bound = text.number(view.costs.saturation_cost)
    return f"{view.costs_name()}; the best constant answer costs {bound}"


def _cost_cells(view: View) -> Iterator[tuple[Any, Entry]]:
    """Each cell with its cost as text. All have the same decimals, so that they line up."""
    scale = _scale(view)
    winners = view.whole.least_costs
    for cell in view.rows():
        marks = SATURATED * cell.saturated + INCOMPLETE * (cell.n_fits < view.n_splits)
        error = text.number(cell.cost_se, scale) if math.isfinite(cell.cost_se) else ""
        least = winners.get(tuple(getattr(cell, key) for key in view.setting), math.nan)
        is_oracle = view.description.built_in("cleaning", cell.cleaning) == "oracle"
        is_best = math.isclose(cell.cost, least, rel_tol=1e-12) and not is_oracle
        yield cell, Entry(text.number(cell.cost, scale), error, marks, is_best)


def _scale(view: View) -> float:
    """The size that settles the decimals: that of the cheaper costs, but not of a stray one."""
    sizes = sorted(abs(cost) for cost in view.cells["cost"].tolist() if abs(cost) > 0)
    return sizes[len(sizes) // 4] if sizes else math.nan


def _bayes_cost(view: View) -> Entry:
    return Entry(text.number(view.first("bayes_cost"), _scale(view)))


def _name(view: View, method: str) -> Entry:
    return Entry(view.label("method", method))


def _hundredths(share: float) -> str:
    return text.percent(share).removesuffix("%")


def _rate(cell: Any, rate: str) -> Entry:
    error = getattr(cell, f"{rate}_se")
    return Entry(_hundredths(getattr(cell, rate)), _hundredths(error) if error >= 0 else "")
