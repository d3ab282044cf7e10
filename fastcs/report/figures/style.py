"""The look that all figures share, and users' names made safe to draw.

A drawing function is decorated with ``@styled()``, starts from ``StyledFigure`` and passes each
user's name through ``as_text``. Figures are not registered with pyplot, and matplotlib's
settings are as they were once the function returns.
"""

import io
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from fastcs.io.atomic import replacing
from fastcs.report.text import shorten

INK = "#1c2127"
MUTED = "#5b6470"
RULE = "#dfe3e8"
DPI = 150

# The colour-blind-safe palettes of Okabe and Ito and of Paul Tol, with dark and light in turn.
# Each colour has its own marker, which tells the series apart in grey.
COLOURS = (
    *("#005a96", "#e69f00", "#009e73", "#882255", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#222222", "#cc79a7", "#117733", "#888888"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "<", "h", "*", ">", "p", "d")

_FIRST_CJK = "\u2e80"
# Where installed, these supply the scripts that matplotlib's own font lacks.
_WIDER_FONTS = (
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
    "Microsoft YaHei",
    "Arial Unicode MS",
)


class Look(NamedTuple):
    colour: str
    marker: str


def look(position: int) -> Look:
    """The colour and marker of the series at ``position``."""
    return Look(COLOURS[position % len(COLOURS)], MARKERS[position % len(MARKERS)])


def as_text(name: object, most: int = 40) -> str:
    """A name on one line of at most ``most`` characters, which is never read as mathtext."""
    return shorten(name, most).replace("$", r"\$")


_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # spares measuring every tick label to place the title
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "savefig.dpi": DPI,
    "pdf.fonttype": 42,  # publishers refuse matplotlib's default, Type 3
}


# fastcs's settings in place of the user's, for a ``with`` block or as ``@styled()``.
styled = partial(matplotlib.style.context, ["default", _SETTINGS])


class StyledFigure(Figure):
    """A figure that is saved as it was drawn, and shows in a notebook without pyplot."""

    def savefig(self, fname: Any, **kwargs: Any) -> None:
        if isinstance(fname, str | PathLike):
            path, file_format = Path(fname), kwargs.pop("format", None)
            if not (file_format or path.suffix):
                path = path.with_name(f"{path.name.rstrip('.')}.png")  # as matplotlib does
            with replacing(path) as stream:
                self.savefig(stream, format=file_format or path.suffix[1:], **kwargs)
            return
        with styled():
            for text in self.findobj(Text):
                if max(text.get_text(), default="") >= _FIRST_CJK:
                    text.set_fontfamily(_wider_fonts())
            super().savefig(fname, **kwargs)

    def _repr_png_(self) -> bytes:
        return to_bytes(self, "png")


def _wider_fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed)]


def to_bytes(figure: Figure, file_format: str) -> bytes:
    """The figure as a PNG or PDF file, with no date in it: equal figures give equal files."""
    buffer = io.BytesIO()
    metadata = {"CreationDate": None} if file_format == "pdf" else None
    figure.savefig(buffer, format=file_format, metadata=metadata)
    return buffer.getvalue()
