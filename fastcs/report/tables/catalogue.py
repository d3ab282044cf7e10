"""The list of a study's tables, which the page and the LaTeX file share."""

from collections.abc import Callable, Iterable

from fastcs.report.tables import comparisons as comparison_tables
from fastcs.report.tables import scores as tables
from fastcs.report.tables.scores import Table
from fastcs.report.view import View

TABLES: dict[str, Callable[[View], Iterable[Table]]] = {
    "datasets": tables.dataset_tables,
    "cost": tables.cost_tables,
    "scores": tables.score_tables,
    "filters": tables.filter_tables,
    "standings": comparison_tables.standing_tables,
    "differences": comparison_tables.difference_tables,
    "ranks": comparison_tables.rank_tables,
    "failures": tables.failure_tables,
}


def report_tables(view: View) -> dict[str, list[Table]]:
    """The tables of a report by kind. Cost by noise level needs several levels."""
    has_levels = len(view.values("noise_level")) > 1
    return {
        kind: tables.bounded(make(view)) if has_levels or kind != "cost" else []
        for kind, make in TABLES.items()
    }
