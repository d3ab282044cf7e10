"""A report as one HTML page, with its figures and style inside it. It runs no script."""

import base64
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

import jinja2
from PIL import Image

from fastcs.analysis.evaluation.held_out import Winner
from fastcs.analysis.evaluation.measures import Measures
from fastcs.report import evaluation, findings, text
from fastcs.report.figures.catalogue import FIGURES, Drawn, left_out
from fastcs.report.figures.evaluation import PANELS
from fastcs.report.figures.style import DPI
from fastcs.report.tables.text_table import TextTable
from fastcs.report.view import View

_PIXELS_PER_INCH = 104  # on the page


class Picture(NamedTuple):
    dataset: str | None
    data: str
    width: int
    height: int


def page(
    view: View,
    figures: Iterable[Drawn],
    tables: dict[str, list[TextTable]],
    winner: Winner | None = None,
) -> str:
    """``figures`` include the ``winner``'s."""
    pictures = _pictures(figures)
    of_winner = {kind: pictures.pop(kind) for kind in PANELS if winner}
    datasets = list(view.description.datasets)
    names = ", ".join(text.shorten(name, 30) for name in datasets)
    return _template("report").render(
        winner=winner and _evaluation(winner.measures, of_winner) | {"kind": winner.kind},
        subject=names if len(datasets) <= 3 else f"{len(datasets):,} data sets",
        protocol=findings.protocol(view),
        caveats=findings.caveats(view),
        findings=findings.findings(view),
        kinds=FIGURES,
        pictures=pictures,
        left_out=left_out(view, len(pictures.get("cost", []))),
        tables=tables,
        has_too_many_pairs=view.comparisons is None,
        description=view.description,
        definition=view.description.to_toml(),
    )


def evaluation_page(measures: Measures, figures: Iterable[Drawn], subject: str) -> str:
    shown = _evaluation(measures, _pictures(figures))
    return _template("evaluation").render(subject=text.shorten(subject, 80), evaluation=shown)


def _evaluation(measures: Measures, pictures: dict[str, list[Picture]]) -> dict[str, Any]:
    return {
        "protocol": evaluation.protocol(measures),
        "findings": evaluation.findings(measures),
        "caveats": evaluation.caveats(measures),
        "tables": evaluation.evaluation_tables(measures),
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
    """With a palette, a figure takes a third of the bytes and looks the same."""
    image = Image.open(io.BytesIO(drawn.png)).convert("RGB")
    buffer = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(buffer, "png")
    width, height = (round(side * _PIXELS_PER_INCH / DPI) for side in image.size)
    return Picture(drawn.dataset, base64.b64encode(buffer.getvalue()).decode(), width, height)
