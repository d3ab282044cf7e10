"""What fastcs decides and says where labels are wrong: python -m bench.quality.wrong_labels PART

  real     really wrong labels, with 100 rows checked: the bounds, and the cost ÷ tuned LightGBM's
  plans    the error of the estimated cost under 200 planned and 200 random checks
  flips    random flips, with and without a base rate: the cost ÷ LightGBM's, told the rates
  clean    the cost ÷ its own when it trusts the labels

Costs are geometric means over misses that cost 2, 5 and 10. It runs on any release that has the
parts that it uses: see ``checkout`` in bench/speed/check.py.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed

import fastcs
from bench.quality.boost_peers import TunedLightGBM
from bench.quality.tables import REALLY_WRONG, TWO_CLASSES, split

RATIOS = np.array([2, 5, 10])
FLIPS = (0.1, 0.1), (0.25, 0.25), (0.02, 0.3)
N_CHECKED, N_PLANNED, N_TRIALS = 100, 200, 40


def costs(risk, truth):
    return np.array([np.where(risk > 1 / (1 + r), 1 - truth, r * truth).mean() for r in RATIOS])


def log_ratio(ours, theirs):
    return np.log(ours / theirs).mean()


def peer_risk(name, seed, y, flips=None):
    rows = split(name, seed)
    model = TunedLightGBM(flip_rates=flips, random_state=seed).fit(rows.X, y)
    return model.predict_proba(rows.X_test)[:, 1]


def fitted(rows, y, seed, checked=None, **parameters):
    """The model, and its costs on the true test labels."""
    model = fastcs.NoiseAwareClassifier(random_state=seed, **parameters)
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows.X, y, checked=checked)
        return model, costs(model.predict_proba(rows.X_test)[:, 1], rows.truth_test)


def real(name, seed, peer):
    rows, random = split(name, seed), np.random.default_rng(seed)
    theirs, ideal = (costs(peer(name, seed, y), rows.truth_test) for y in (rows.y, rows.truth))
    rates = pd.crosstab(rows.truth, rows.y, normalize="index").to_numpy()[[0, 1], [1, 0]]
    picks = {"none": [], "random": random.permutation(len(rows.y))[:N_CHECKED]}
    picks["audit"] = fastcs.audit_labels(rows.X, rows.y)["row"][:N_CHECKED]
    if hasattr(fastcs, "plan_checks"):
        picks["plan"] = fastcs.plan_checks(rows.X, rows.y, N_CHECKED, {1: 5}, None, seed)["row"]
    for checks, picked in picks.items():
        checked = np.where(np.isin(np.arange(len(rows.y)), picked), rows.truth, np.nan)
        model, ours = fitted(rows, rows.y, seed, checked)
        low, high = model.noise_bounds_.loc[[(0, 1), (1, 0)]].to_numpy().T
        yield (
            checks,
            {
                "inside": np.mean((low <= rates) & (rates <= high)),
                "above low": np.mean(low <= rates),
                "width": np.mean(high - low),
                "÷ peer": log_ratio(ours, theirs),
                "peer on truth ÷ peer": log_ratio(ideal, theirs),
            },
        )


def plans(name, seed, peer):
    rows = split(name, seed)
    X = pd.DataFrame({"p": peer(name, seed, rows.y)})
    ratio = RATIOS[seed % len(RATIOS)]
    policy = fastcs.Policy(fastcs.Scores({1: "p"}, [0, 1]), {1: ratio})
    rule = (X["p"] > 0.5).astype(int)
    exact = fastcs.evaluate(policy, X, rows.truth_test, baseline=rule)
    cost, gain, found = exact.summary()["cost"]["model"], exact.gain["value"], []
    for trial, is_planned in product(range(N_TRIALS), (False, True)):
        chance = np.full(len(X), np.nan)
        if is_planned:
            plan = fastcs.plan_checks(X, rows.y_test, N_PLANNED, None, policy, trial)
            chance[plan["row"]] = plan["chance"]
        else:
            chance[np.random.default_rng(trial).permutation(len(X))[:N_PLANNED]] = N_PLANNED / len(
                X
            )
        checked = np.where(chance > 0, rows.truth_test, np.nan)
        seen = fastcs.evaluate(
            policy, X, rows.y_test, baseline=rule, checked=checked, chance=chance
        )
        value, low, high = seen.summary().loc["model", ["cost", "cost_low", "cost_high"]]
        holds_gain = seen.gain["low"] <= gain <= seen.gain["high"]
        found.append(((value - cost) ** 2, low <= cost <= high, holds_gain))
    at_random, planned = np.mean(np.reshape(found, (-1, 2, 3)), axis=0)
    for checks, (error, holds, holds_gain) in ("random", at_random), ("plan", planned):
        relative = np.log(error / at_random[0]) / 2
        yield checks, {"error ÷ random": relative, "holds cost": holds, "holds gain": holds_gain}


def flips(name, seed, peer):
    rows, random = split(name, seed), np.random.default_rng(seed)
    constant = np.minimum(*(costs(risk, rows.truth_test) for risk in (0, 1)))
    knowledge = {"labels alone": None}
    if "base_rate" in fastcs.NoiseAwareClassifier().get_params():
        knowledge |= {"base rate": 1, "a fifth off": (0.8, 1.2)}
    for rates in FLIPS:
        y = rows.truth ^ (random.random(len(rows.y)) < np.take(rates, rows.truth))
        theirs = costs(peer(name, seed, y, rates), rows.truth_test)
        for given, factors in knowledge.items():
            known = {}
            if factors:
                known["base_rate"] = {
                    1: rows.truth.mean() * np.random.default_rng(y).choice(np.ravel(factors))
                }
            _, ours = fitted(rows, y, seed, **known)
            yield (
                given,
                {"÷ peer": log_ratio(ours, theirs), "collapsed": (ours > 1.1 * constant).any()},
            )


def clean(name, seed, peer):
    rows = split(name, seed)
    ours, trusting = (fitted(rows, rows.y, seed, noise_rates=r)[1] for r in ("auto", None))
    yield name, {"÷ trusting": log_ratio(ours, trusting)}


def measure(part, name, seed, cache):
    peer = Memory(cache, verbose=0).cache(peer_risk)
    return [{"case": case, **figures} for case, figures in part(name, seed, peer)]


def main():
    parts = {part.__name__: part for part in (real, plans, flips, clean)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--cache", metavar="FOLDER", help="keep the peer's answers here")
    options = parser.parse_args()
    tables = REALLY_WRONG if options.part in ("real", "plans") else TWO_CLASSES
    halves = {
        name: half
        for half, names in zip(("chosen", "confirmed"), tables, strict=True)
        for name in names
    }
    jobs = list(product(halves, options.seeds))
    found = Parallel(-1)(delayed(measure)(parts[options.part], *job, options.cache) for job in jobs)
    rows = [
        row | {"on": halves[name]}
        for (name, _), own in zip(jobs, found, strict=True)
        for row in own
    ]
    table = pd.DataFrame(rows)
    for keys in ["on", "case"], ["case"]:
        means = table.groupby(keys, sort=False).mean(numeric_only=True)
        means.update(np.exp(means.filter(like="÷")))
        print(means.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
