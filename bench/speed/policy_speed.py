"""What a Policy adds to its booster's time: python -m bench.speed.policy_speed

One row is set beside the release's ``predict`` of a one-row DataFrame, in a process on that commit.
"""

import subprocess
import sys
from functools import partial

import fastcs
from bench.speed.check import RELEASE, checkout, environment
from bench.speed.problems import public
from bench.speed.timing import duration, in_turn, machine
from fastcs.data.loans import make_loans

N_ROWS, N_TRAINING_ROWS, N_SINGLE_ROWS = 1_000_000, 10_000, 300
COSTS = {"bad": "0.6 * amount", "good": "0.12 * amount"}
COSTS |= {("bad", "review"): 250, ("good", "review"): 250}
CAPACITIES = {"one limit": {"review": 0.02}, "two limits": {"review": 0.02, "bad": 0.1}}


def loans(n_rows):
    table = make_loans(n_rows, seed=0)[0].drop(columns="loan_id")
    y = table.pop("risk")
    return table.astype({"purpose": "category", "housing": "category"}), y


def many_rows():
    X, y = loans(N_ROWS)
    model = fastcs.CostBoostClassifier(random_state=0).fit(X[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS])
    policy = fastcs.Policy(model, COSTS, actions=["review"])
    runs = {"predict_proba": partial(model.predict_proba, X)}
    runs |= {name: partial(policy.decide, X, limits) for name, limits in CAPACITIES.items()}
    seconds = [timing.seconds for timing in in_turn(runs.values(), rounds=3)]
    for name, own in zip(runs, seconds, strict=True):
        print(f"A million rows, {name:15}{duration(own):>9}{own / seconds[0]:6.2f} ×")


def single_rows():
    """Seconds for a row of each table: a dict through a Policy, where this fastcs has one."""
    adult, (X, y) = public("adult"), loans(N_TRAINING_ROWS)
    problems = [(adult.X, adult.y, None), (X, y, {"bad": COSTS["bad"], "good": COSTS["good"]})]
    for X, y, costs in problems:
        model = fastcs.CostBoostClassifier(costs, n_estimators=200, random_state=0).fit(X, y)
        decide, rows = model.predict, [X[i : i + 1] for i in range(N_SINGLE_ROWS)]
        if hasattr(fastcs, "Policy"):
            decide, rows = fastcs.Policy(model, costs).decide, X[:N_SINGLE_ROWS].to_dict("records")
        (timing,) = in_turn([lambda decide=decide, rows=rows: list(map(decide, rows))], rounds=7)
        yield timing.seconds / N_SINGLE_ROWS


def main():
    print(machine())
    many_rows()
    base, call = checkout(RELEASE), "from bench.speed.policy_speed import *; print(*single_rows())"
    output = subprocess.check_output([sys.executable, "-c", call], cwd=base, env=environment(base))
    names = "Adult", "loans, with a date and formulas"
    for name, ours, theirs in zip(names, single_rows(), map(float, output.split()), strict=True):
        print(f"One row of {name}: {duration(ours)}, {ours / theirs:.2f} × {RELEASE}")


if __name__ == "__main__":
    main()
