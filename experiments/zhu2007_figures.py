"""Figures 1, 2 and 4 of Zhu et al. (2007), cut to the paper's curves.

fastcs run experiments/zhu2007.toml --out runs/zhu2007
python experiments/zhu2007_figures.py runs/zhu2007 docs/figures
"""

import sys
from pathlib import Path

from PIL import Image

import fastcs

RATIOS = [2, 5, 10]
COST = {"figure": "cost", "learner": "c5"}
FIGURES = {
    "1": COST | {"dataset": "wdbc"},
    "2ab": COST | {"dataset": "sick"},
    "2c": COST | {"dataset": "credit", "noise": "trc"},
    "4": {"figure": "accuracy", "learner": ["c5", "normal"], "noise": "trc", "cleaning": "none"},
}


def main(run, out):
    results = fastcs.load_results(run)
    for number, choice in FIGURES.items():
        figure = results.plot(cost_ratio=RATIOS, **choice)
        path = Path(out, f"zhu2007-figure-{number}.png")
        figure.savefig(path, dpi=100)
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)  # a third the size


if __name__ == "__main__":
    main(*sys.argv[1:])
