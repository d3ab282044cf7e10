"""The list of a study's tables, which the page and the LaTeX file share."""

from collections.abc import Callable, Iterable

from fastcs.report.tables import benchmark, comparisons, scores
from fastcs.report.tables.text_table import MOST_ROWS, TextTable, bounded
from fastcs.report.view import View

TABLES: dict[str, Callable[[View], Iterable[TextTable]]] = {
    "datasets": scores.dataset_tables,
    "benchmark": benchmark.benchmark_tables,
    "cost": scores.cost_tables,
    "scores": scores.score_tables,
    "metrics": scores.metric_tables,
    "filters": scores.filter_tables,
    "standings": comparisons.standing_tables,
    "differences": comparisons.difference_tables,
    "ranks": comparisons.rank_tables,
    "failures": scores.failure_tables,
}
_BY_DATASET, _LEAST_ROWS = ("cost", "scores", "metrics", "filters", "differences"), 30
BY_ANY_METRIC = {"benchmark": benchmark.benchmark_tables, "ranks": comparisons.rank_tables}


def report_tables(view: View) -> dict[str, list[TextTable]]:
    """The tables of a report by kind. Cost by noise level needs several levels."""
    suits = {
        "cost": len(view.values("noise_level")) > 1,
        "benchmark": benchmark.fits_a_report(view),
    }
    return {kind: tables_of(kind, view) if suits.get(kind, True) else [] for kind in TABLES}


def tables_of(kind: str, view: View) -> list[TextTable]:
    """Where each table is of one data set, the data sets share the room, so that none is lost."""
    n_datasets = len(view.values("dataset"))
    if kind not in _BY_DATASET or n_datasets < 2:
        return bounded(TABLES[kind](view), max(MOST_ROWS, 3 * n_datasets))
    room = max(MOST_ROWS // n_datasets, _LEAST_ROWS)
    return [table for part in view.split("dataset") for table in bounded(TABLES[kind](part), room)]
