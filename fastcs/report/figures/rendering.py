"""A report's figures as the bytes of their files."""

import io
import threading
from contextlib import closing
from functools import partial
from unittest.mock import patch

import matplotlib.backends.backend_pdf  # noqa: F401  (so that a worker has it before it is needed)
from fontTools import subset
from matplotlib.figure import Figure
from PIL import Image
from pypdfium2 import PdfDocument

from fastcs.report.drawn import Drawn
from fastcs.report.figures.catalogue import Planned
from fastcs.report.figures.style import DPI, to_bytes

_ONE_AT_A_TIME = threading.Lock()  # PDFium serves one thread
# A PDF places each glyph itself. To carry a font's rules for that along takes a fifth of the time.
_UNUSED_TABLES = [*subset.Options().drop_tables, "GDEF", "GPOS", "GSUB", "MATH", "kern"]


def rendered(planned: Planned, figure: Figure) -> Drawn:
    """The PNG is a picture of the PDF, which takes a sixth of the time of drawing it again.

    With a palette, it takes a third of the bytes and looks the same.
    """
    with _ONE_AT_A_TIME:
        options = partial(subset.Options, drop_tables=[*_UNUSED_TABLES])
        with patch.object(subset, "Options", options):
            pdf = to_bytes(figure, "pdf")
        with closing(PdfDocument(pdf)) as document:
            image = document[0].render(DPI / 72).to_pil().quantize(256, Image.Quantize.FASTOCTREE)
    image.putpalette([255 if level > 252 else level for level in image.getpalette()])  # true white
    image.save(png := io.BytesIO(), "png", dpi=(DPI, DPI))
    return Drawn(*planned, png.getvalue(), pdf)
