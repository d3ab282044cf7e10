"""A report as one HTML page, with its figures and style inside it. It runs no script."""

import base64
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

import jinja2
from PIL import Image

from fastcs.analysis.evaluation.measures import Measures
from fastcs.analysis.ranking import Verdict
from fastcs.report import comparison, evaluation, evaluation_findings, findings, noise, text
from fastcs.report.drawn import Drawn
from fastcs.report.figures.catalogue import FIGURES, left_out
from fastcs.report.figures.evaluation import PANELS
from fastcs.report.figures.style import DPI
from fastcs.report.tables.text_table import TextTable
from fastcs.report.view import View

_PIXELS_PER_INCH = 104  # on the page
_SECTIONS = {
    "savings": "Cost per row",
    "segments": "By period or segment",
    "confusion": "Decisions, in rows and in money",
    "capacity": "What capacity is worth",
    "calibration": "Are the probabilities right?",
    "ranking": "How well the score ranks",
    "drift": "Drift",
    "costs": "The costs",
}


class Picture(NamedTuple):
    dataset: str | None
    data: str
    width: int
    height: int


def page(view: View, figures: Iterable[Drawn], tables: dict[str, list[TextTable]]) -> str:
    pictures = _pictures(figures)
    datasets = list(view.description.datasets)
    names = ", ".join(text.shorten(name, 30) for name in datasets)
    return _template("report").render(
        subject=names if len(datasets) <= 3 else f"{len(datasets):,} data sets",
        protocol=findings.protocol(view),
        caveats=findings.caveats(view),
        findings=findings.findings(view),
        kinds=FIGURES,
        pictures=pictures,
        left_out=left_out(view),
        tables=tables,
        has_too_many_pairs=view.comparisons is None,
        description=view.description,
        definition=view.description.to_toml(),
    )


def evaluation_page(measures: Measures, figures: Iterable[Drawn], subject: str) -> str:
    shown = _evaluation(measures, _pictures(figures))
    return _template("evaluation").render(subject=text.shorten(subject, 80), evaluation=shown)


def comparison_page(verdict: Verdict, figures: Iterable[Drawn]) -> str:
    """``figures`` are the winner's."""
    compared, ranking, measures = verdict
    (subject,), estimate = compared.results.description.datasets, compared.noise
    table, meaning = (
        ([], "") if estimate is None else noise.noise_account(estimate, measures.costs.classes)
    )
    return _template("comparison").render(
        subject=text.shorten(subject, 80),
        winner=ranking.winner,
        headline=comparison.headline(ranking, measures.wording),
        verdict=comparison.verdict(compared, ranking, measures.wording),
        method=comparison.method(compared, measures.wording),
        has_repeats=compared.results.description.repeats > 1,
        ranking=evaluation.text_table(comparison.ranking_rows(ranking, measures.wording)),
        noise_table=table and evaluation.text_table(table),
        noise_paragraphs=list(filter(None, [meaning, comparison.noise_advice(ranking)])),
        evaluation=_evaluation(measures, _pictures(figures)),
    )


def _evaluation(measures: Measures, pictures: dict[str, list[Picture]]) -> dict[str, Any]:
    tables = evaluation.evaluation_tables(measures)
    return {
        "headline": evaluation_findings.headline(measures),
        "protocol": evaluation.protocol(measures),
        "findings": evaluation_findings.findings(measures),
        "caveats": evaluation_findings.caveats(measures),
        "titles": {kind: title for kind, title in _SECTIONS.items() if tables[kind]},
        "tables": tables,
        "panels": PANELS,
        "pictures": pictures,
    }


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastcs.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["shorten"] = text.shorten
    return environment.get_template(f"{name}.html.jinja")


def _pictures(figures: Iterable[Drawn]) -> dict[str, list[Picture]]:
    pictures: dict[str, list[Picture]] = {}
    for drawn in figures:
        pictures.setdefault(drawn.kind, []).append(_picture(drawn))
    return pictures


def _picture(drawn: Drawn) -> Picture:
    size = Image.open(io.BytesIO(drawn.png)).size
    width, height = (round(side * _PIXELS_PER_INCH / DPI) for side in size)
    return Picture(drawn.dataset, base64.b64encode(drawn.png).decode(), width, height)
