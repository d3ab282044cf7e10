"""``decide`` under a capacity beside ``predict_proba``: python -m bench.speed.decide_speed"""

from functools import partial

from bench.speed.timing import duration, in_turn, machine
from fastcs import CostBoostClassifier, CostTreeClassifier
from fastcs.data.loans import make_loans

N_ROWS, N_TRAINING_ROWS = 1_000_000, 10_000
COSTS = {"bad": "0.6 * amount", "good": "0.12 * amount"}
COSTS |= {("bad", "review"): 250, ("good", "review"): 250}
CAPACITIES = {"one limit": {"review": 0.02}, "two limits": {"review": 0.02, "bad": 0.1}}


def main():
    loans = make_loans(N_ROWS, seed=0)[0].drop(columns="loan_id")
    y = loans.pop("risk")
    X = loans.astype({"purpose": "category", "housing": "category"})
    print(machine())
    for learner in CostTreeClassifier, partial(CostBoostClassifier, random_state=0):
        model = learner(COSTS, actions=["review"]).fit(X[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS])
        runs = {"predict_proba": partial(model.predict_proba, X)}
        runs |= {name: partial(model.decide, X, limits) for name, limits in CAPACITIES.items()}
        seconds = [timing.seconds for timing in in_turn(runs.values(), rounds=3)]
        for name, own in zip(runs, seconds, strict=True):
            print(f"{type(model).__name__:22}{name:15}{duration(own):>9}{own / seconds[0]:6.2f} ×")


if __name__ == "__main__":
    main()
