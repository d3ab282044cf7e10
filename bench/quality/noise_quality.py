"""NoiseAwareClassifier beside tuned LightGBM that is told the true rates.

python -m bench.quality.noise_quality [SET ...] [--noise NAME ...] [--seeds 0 1] [--cache FOLDER]

Costs are summed over the folds, divided by the peer's, and averaged geometrically over the sets,
the kinds of noise and the cost ratios. Under ratio r, a missed row of the rare class costs r false
alarms. With many classes, every mistake on a row of the rarer half of the classes costs r.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import dump, load

from bench.quality.boost_peers import TunedLightGBM
from bench.quality.boost_problems import table
from bench.quality.noise_problems import (
    FOR_MANY_CLASSES,
    FOR_TWO_CLASSES,
    MANY_CLASSES,
    NINE,
    problems,
)
from fastcs import NoiseAwareClassifier, SaturationWarning

RATIOS = 2, 5, 10
HARD_RATIO = 14
N_CHECKED = 100


def told_the_rates(problem):
    observed = TunedLightGBM(random_state=problem.seed).fit(problem.X, problem.y)
    return undo(observed.predict_proba(problem.X_test), observed.classes_, problem.rates)


def undo(observed, classes, rates):
    clean = np.zeros((len(observed), len(rates)))
    clean[:, classes] = (observed @ np.linalg.inv(rates[np.ix_(classes, classes)])).clip(min=0)
    return clean / clean.sum(axis=1, keepdims=True)


def noise_aware(problem, method):
    """Test probabilities, and each class's rate with its bounds."""
    model = NoiseAwareClassifier(random_state=problem.seed)
    if method == "trusting":
        model.set_params(noise_rates=None)
    checked = problem.checked(N_CHECKED) if method == "checked" else None
    noise = model.fit(problem.X, problem.y, checked=checked).noise_estimate_
    probabilities = np.zeros((len(problem.y_test), len(problem.rates)))
    probabilities[:, model.classes_] = model.predict_proba(problem.X_test)
    return probabilities, [1 - part.diagonal() for part in (noise.rates, noise.high, noise.low)]


def cost(probabilities, truth, ratio):
    n_classes = probabilities.shape[1]
    is_rare = np.arange(n_classes) >= n_classes / 2
    matrix = np.where(is_rare, ratio, 1.0)[:, None] * (1 - np.eye(n_classes))
    return matrix[truth, (probabilities @ matrix).argmin(axis=1)].mean()


def cached(folder, key, compute, *arguments):
    if folder is None:
        return compute(*arguments)
    path = Path(folder, key)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        dump(compute(*arguments), path)
    return load(path)


def measure(name, noise, seed, options):
    """Rows of figures: one for each fold, method and cost ratio."""
    methods = ["auto"] + ["trusting"] * (noise in ("clean", "real"))
    methods += ["checked"] * (options.checked and noise != "clean")
    for problem in problems(name, noise, seed)[: options.folds]:
        key, true = f"{name}_{noise}_{problem.seed}", 1 - problem.rates.diagonal()
        peer = cached(options.cache, f"{key}_peer", told_the_rates, problem)
        for method in methods:
            ours, (rates, low, high) = cached(
                options.cache, f"{key}_{method}", noise_aware, problem, method
            )
            own = true[: len(rates)]
            for ratio in [HARD_RATIO] if noise == "hard" else RATIOS:
                constants = np.eye(len(true))[:, None].repeat(len(ours), axis=1)
                yield {
                    "labels": noise if noise in ("clean", "real", "hard") else "noisy",
                    "method": method,
                    "set": name,
                    "noise": noise,
                    "ratio": ratio,
                    "cost": cost(ours, problem.y_test, ratio),
                    "peer": cost(peer, problem.y_test, ratio),
                    "constant": min(cost(always, problem.y_test, ratio) for always in constants),
                    "common error": (rates - own)[0],
                    "rare error": (rates - own)[-1],
                    "covered": np.mean((low <= own + 1e-9) & (own <= high + 1e-9)),
                    "width": np.mean(high - low),
                }


def summarise(rows):
    cells = pd.DataFrame(rows).groupby(["labels", "method", "set", "noise", "ratio"]).mean()
    cells["÷ peer"] = np.log(cells["cost"] / cells["peer"])
    cells["saves"], cells["peer saves"] = (
        1 - cells[k] / cells["constant"] for k in ("cost", "peer")
    )
    by_method = np.log(cells["cost"]).unstack("method")
    if "trusting" in by_method:
        excess = by_method.sub(by_method["trusting"], axis=0).stack()
        cells["÷ trusting"] = excess.reorder_levels(cells.index.names)
    cells = cells.drop(columns=["cost", "peer", "constant"])
    for keys in (["labels", "set"], ["noise"], ["labels"]):
        means = cells.groupby([*keys, "method"]).mean()
        means.update(np.exp(means.filter(like="÷")))
        print(means.round(3).to_string(), end="\n\n")


def time_fits(name):
    """On the whole table, in turn, after a fit that loads the kernels."""
    X, y = table(name)
    NoiseAwareClassifier().fit(X[:500], y[:500])
    seconds = np.zeros((3, 2))
    for seed, row in enumerate(seconds):
        for column, learner in enumerate((NoiseAwareClassifier, TunedLightGBM)):
            start = time.process_time()
            learner(random_state=seed).fit(X, y)
            row[column] = time.process_time() - start
    ours, peer = np.median(seconds, axis=0)
    print(f"{name}, {len(y):,} rows: {ours:.1f} s, the peer {peer:.1f} s, ratio {ours / peer:.2f}")


def parser():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("sets", nargs="*", metavar="SET", default=NINE)
    options.add_argument("--noise", nargs="+", help='also "real" or "hard"; by default all others')
    options.add_argument("--seeds", nargs="+", type=int, default=[0])
    options.add_argument("--folds", type=int, default=3, help="how many of the three to run")
    options.add_argument(
        "--checked", action="store_true", help=f"also with {N_CHECKED} checked rows"
    )
    options.add_argument("--cache", metavar="FOLDER", help="keep every fit's answers here")
    options.add_argument("--time", action="store_true", help="only time the fits")
    return options


def main(arguments=None):
    options = parser().parse_args(arguments)
    warnings.simplefilter("ignore", SaturationWarning)
    if options.time:
        for name in options.sets:
            time_fits(name)
        return
    rows = []
    for name in options.sets:
        usual = FOR_MANY_CLASSES if name in MANY_CLASSES else FOR_TWO_CLASSES
        for noise in options.noise or usual:
            for seed in options.seeds:
                rows += measure(name, noise, seed, options)
    summarise(rows)


if __name__ == "__main__":
    main()
