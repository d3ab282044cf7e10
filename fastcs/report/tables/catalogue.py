"""The list of a study's tables, which the page and the LaTeX file share."""

from collections.abc import Callable, Iterable

from fastcs.report.tables import benchmark, comparisons, scores
from fastcs.report.tables.text_table import TextTable, bounded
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
BY_ANY_METRIC = {"benchmark": benchmark.benchmark_tables, "ranks": comparisons.rank_tables}


def report_tables(view: View) -> dict[str, list[TextTable]]:
    """The tables of a report by kind. Cost by noise level needs several levels."""
    suits = {
        "cost": len(view.values("noise_level")) > 1,
        "benchmark": benchmark.fits_a_report(view),
    }
    return {
        kind: bounded(make(view)) if suits.get(kind, True) else [] for kind, make in TABLES.items()
    }
