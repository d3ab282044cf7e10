"""Fit the constants of the flip rates' prior again: python -m bench.quality.fit_prior

Labels are flipped at known rates, and the held-out evidence of each table is worked out once. A
coordinate search then raises the posterior's log probability of being near the true rates. It
chooses on some data sets and reports on others. Copy its constants into fastcs/cleaning only if the
others gain too, and confirm with bench.quality.noise_quality.
"""

import argparse
import warnings
from unittest.mock import patch

import numpy as np

from bench.quality.noise_problems import FOR_TWO_CLASSES, problems
from fastcs import NoiseAwareClassifier
from fastcs.cleaning import overlap_prior, rates

CHOSEN_ON = ["wdbc", "credit", "sick", "german", "haberman"]
CONFIRMED_ON = ["vote", "ionosphere", "spambase"]
CONSTANTS = {
    overlap_prior: [
        *("_LINE", "_MOST_GAIN", "_MOST_EXCESS", "_SDS", "_LEVEL_SD", "_NO_OVERLAP"),
        *("_CONFUSIONS", "_NO_OVERLAP_IN_TABLE", "_EVEN_SHARES", "_HIGH_CONFUSIONS", "_HIGH_SHARE"),
    ],
    rates: ["_FORMS", "_MEAN_SHARED_RATE", "_MEAN_RATES", "_BEYOND_HALF", "_BEYOND_OTHERS"],
}
NEAR = 0.02  # the standard deviation of the window around a true rate
LEAST_GAIN = 0.005  # in mean log probability, for a step to be taken


def evidence(names, seeds):
    """For each noisy table, the arguments of its last posterior, and its true flip rates."""
    cases, posterior = [], rates.RatePosterior
    for name in names:
        for noise in FOR_TWO_CLASSES:
            for seed in seeds:
                problem = problems(name, noise, seed)[0]
                with patch.object(
                    posterior, "__init__", autospec=True, side_effect=posterior.__init__
                ) as spy:
                    NoiseAwareClassifier(random_state=seed).fit(problem.X, problem.y)
                if spy.called:
                    cases.append((spy.call_args.args[1:], 1 - problem.rates.diagonal()))
    return cases


def score(cases):
    """The mean log probability of a rate near the true one; minus infinity for no valid prior."""
    scores = []
    for arguments, true in cases:
        posterior = rates.RatePosterior(*arguments)
        marginals = posterior._mixture(posterior._of_anchors).marginals()
        window = np.exp(-(((rates.GRID - true[:, None]) / NEAR) ** 2) / 2)
        scores.append(np.log((marginals * window).sum(axis=1) + 1e-4).mean())
    return np.nan_to_num(np.mean(scores), nan=-np.inf)


def search(cases, n_rounds):
    """Change each number by a fifth, and then by less, wherever that raises the score."""
    best = score(cases)
    for step in 0.2 / 2.0 ** np.arange(n_rounds):
        for module, names in CONSTANTS.items():
            for name in names:
                for place in range(np.size(getattr(module, name))):
                    for factor in (1 + step, 1 - step):
                        before = getattr(module, name)
                        changed = np.array(before, float)
                        changed.flat[place] *= factor
                        setattr(module, name, changed[()])
                        if (found := score(cases)) > best + LEAST_GAIN:
                            best = found
                            break
                        setattr(module, name, before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen, others = (evidence(names, options.seeds) for names in (CHOSEN_ON, CONFIRMED_ON))
    print(f"Today:    {score(chosen):.3f} where it is chosen, {score(others):.3f} on the others")
    search(chosen, options.rounds)
    print(f"Refitted: {score(chosen):.3f} where it is chosen, {score(others):.3f} on the others")
    for module, names in CONSTANTS.items():
        print(f"\n{module.__name__}")
        for name in names:
            print(f"{name} = {np.round(getattr(module, name), 4).tolist()}")


if __name__ == "__main__":
    main()
