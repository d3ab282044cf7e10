"""The figures of docs/label-noise.md and the README.

fastcs run experiments/noise-aware.toml --out runs/noise-aware
python experiments/noise_figures.py runs/noise-aware docs/figures
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.calibration import calibration_curve
from sklearn.model_selection import StratifiedKFold

import fastcs
from fastcs.report.figures.style import MUTED, StyledFigure, look, styled

PANELS = ("german", "bad", 0), ("german", "bad", 0.2), ("wdbc", "M", 0.2)
METHODS = "trusting the labels", "estimating the rates", "with 100 rows checked"


def held_out_probabilities(X, true, level, method):
    probabilities = np.empty(len(true))
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, true)
    for seed, (train, test) in enumerate(folds):
        y = fastcs.add_label_noise(true[train], level, random_state=seed)
        is_checked = np.random.default_rng(seed).permutation(len(y)) < 100 * (method == METHODS[2])
        rates = None if method == METHODS[0] else "auto"
        model = fastcs.NoiseAwareClassifier(noise_rates=rates, random_state=seed)
        model.fit(X.iloc[train], y, checked=np.where(is_checked, true[train], np.nan))
        probabilities[test] = model.predict_proba(X.iloc[test])[:, 1]
    return probabilities


@styled()
def calibration():
    figure = StyledFigure(figsize=(9, 3.4), layout="constrained")
    for axes, (name, label, level) in zip(figure.subplots(1, 3, sharey=True), PANELS, strict=True):
        X, y = fastcs.load_dataset(name)
        true = (y == label).to_numpy(int)
        axes.axline((0, 0), slope=1, color=MUTED, linewidth=0.7)
        for position, method in enumerate(METHODS):
            said = held_out_probabilities(X, true, level, method)
            found, said = calibration_curve(true, said, n_bins=8, strategy="quantile")
            colour, marker = look(position)
            axes.plot(said, found, color=colour, marker=marker, label=method, clip_on=False)
        labels = f"{level:.0%} of labels flipped" if level else "clean labels"
        axes.set(title=f"{name}, {labels}", xlabel="Predicted probability")
        axes.set(xlim=(0, 1), ylim=(0, 1))
    figure.axes[0].set_ylabel("Share truly of the rare class")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def main(run, out):
    figures = {
        "noise-aware-wdbc": fastcs.load_results(run).plot("cost", dataset="wdbc"),
        "noise-calibration": calibration(),
    }
    for name, figure in figures.items():
        path = Path(out, f"{name}.png")
        figure.savefig(path, dpi=100)
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
