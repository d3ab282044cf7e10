"""The figures of docs/label-noise.md.

fastcs run experiments/noise-aware.toml --out runs/noise-aware
fastcs run experiments/noise-filters.toml --out runs/noise-filters
python experiments/noise_figures.py runs docs/figures
"""

import sys
from pathlib import Path

from PIL import Image

import fastcs

FIGURES = [
    ("noise-aware", {"dataset": "wdbc"}),
    ("noise-aware", {"dataset": "sick"}),
    ("noise-aware", {"dataset": "credit", "noise": "trc"}),
    ("noise-filters", {"dataset": "sick"}),
]


def main(runs, out):
    for run, choice in FIGURES:
        path = Path(out, f"{run}-{choice['dataset']}.png")
        fastcs.load_results(Path(runs, run)).plot("cost", **choice).savefig(path, dpi=100)
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
