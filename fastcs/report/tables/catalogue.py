"""The list of a study's tables, which the page and the LaTeX file share."""

from collections.abc import Callable, Iterable

from fastcs.report.tables import comparisons, scores
from fastcs.report.tables.text_table import TextTable, bounded
from fastcs.report.view import View

TABLES: dict[str, Callable[[View], Iterable[TextTable]]] = {
    "datasets": scores.dataset_tables,
    "cost": scores.cost_tables,
    "scores": scores.score_tables,
    "filters": scores.filter_tables,
    "standings": comparisons.standing_tables,
    "differences": comparisons.difference_tables,
    "ranks": comparisons.rank_tables,
    "failures": scores.failure_tables,
}


def report_tables(view: View) -> dict[str, list[TextTable]]:
    """The tables of a report by kind. Cost by noise level needs several levels."""
    has_levels = len(view.values("noise_level")) > 1
    return {
        kind: bounded(make(view)) if has_levels or kind != "cost" else []
        for kind, make in TABLES.items()
    }
