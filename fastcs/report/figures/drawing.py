"""A report's figures as the bytes of their files, drawn on all cores."""

import gc
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import NamedTuple

import fontTools.subset  # noqa: F401  (here, so that a worker has both before it is needed)
import matplotlib.backends.backend_pdf  # noqa: F401
from matplotlib.figure import Figure
from PIL import Image
from pypdfium2 import PdfDocument

from fastcs.core.threads import count_threads
from fastcs.report.figures.catalogue import Planned, draw_planned, planned_figures
from fastcs.report.figures.style import DPI, to_bytes
from fastcs.report.view import View
from fastcs.study.parcel import Parcel
from fastcs.study.workers import Death, Workers

_WORTH_WORKERS = 8  # figures: fewer are drawn before a new worker has imported matplotlib
_PDFIUM = threading.Lock()  # it serves one thread at a time
_view: View  # in a worker


class Drawn(NamedTuple):
    kind: str
    dataset: str | None
    stem: str  # of its file names
    png: bytes
    pdf: bytes


def rendered(planned: Planned, figure: Figure) -> Drawn:
    """The PNG is a picture of the PDF, which takes a sixth of the time of drawing it again.

    With a palette, it takes a third of the bytes and looks the same.
    """
    pdf = to_bytes(figure, "pdf")
    with _PDFIUM, closing(PdfDocument(pdf)) as document:
        image = document[0].render(DPI / 72).to_pil().quantize(256, Image.Quantize.FASTOCTREE)
    image.putpalette([255 if level > 252 else level for level in image.getpalette()])  # true white
    image.save(png := io.BytesIO(), "png", dpi=(DPI, DPI))
    return Drawn(*planned, png.getvalue(), pdf)


@contextmanager
def drawing(
    view: View, n_jobs: int | None = -1, workers: Workers | None = None
) -> Iterator[Callable[[], list[Drawn]]]:
    """Workers draw during the block. The function draws what they have not begun, and gives all.

    ``workers`` are those that were started in advance.
    """
    plans = list(planned_figures(view))
    n_workers = min(count_threads(n_jobs), len(plans)) - 1
    futures = {}
    with ExitStack() as stack:
        if n_workers > 0 and (workers or len(plans) >= _WORTH_WORKERS):
            workers = workers or stack.enter_context(closing(Workers(__name__)))
            load = partial(_load, Parcel.of(view).in_file(workers.folder / "view"))
            threads = ThreadPoolExecutor(n_workers, "fastcs", workers.call, (load,))
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            futures = {p: threads.submit(workers.call, partial(_draw, p)) for p in plans}

        def here(plan: Planned) -> Drawn:
            return rendered(plan, draw_planned(view, plan))

        def finish() -> list[Drawn]:
            drawn = {p: here(p) for p in reversed(plans) if not futures or futures[p].cancel()}
            for plan in plans:
                if plan not in drawn:  # after a worker's death or warning, it is drawn again
                    failed = futures[plan].exception() or isinstance(futures[plan].result(), Death)
                    drawn[plan] = here(plan) if failed else futures[plan].result()
            return [drawn[plan] for plan in plans]

        yield finish


def _load(parcel: Parcel) -> None:
    global _view
    _view = parcel.unpack()
    gc.freeze()
    gc.enable()


def _draw(planned: Planned) -> Drawn:
    with warnings.catch_warnings(action="error", category=UserWarning):
        return rendered(planned, draw_planned(_view, planned))
