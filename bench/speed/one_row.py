"""One row of a DataFrame beside scikit-learn's forest on a ready array.

    python -m bench.speed.one_row

Each call of ``predict`` gets another row. A ratio above 1 means that fastcs is faster.
"""

from sklearn.ensemble import RandomForestClassifier

import fastcs
from bench.speed.problems import COSTS, public
from bench.speed.timing import duration, in_turn, machine

N_ROWS = 50


def race(name):
    problem = public(name)
    ready = problem.for_peers()
    peer = RandomForestClassifier(random_state=0).fit(ready.X, ready.y)
    models = {
        "tree": fastcs.CostTreeClassifier(COSTS),
        "forest": fastcs.CostForestClassifier(COSTS, random_state=0),
        "noise-aware": fastcs.NoiseAwareClassifier(costs=COSTS, random_state=0),
    }

    def asking(model, X):
        rows = [X[i : i + 1] for i in range(N_ROWS)]
        return lambda: list(map(model.predict, rows))

    runs = [asking(model.fit(problem.X, problem.y), problem.X_test) for model in models.values()]
    *ours, theirs = (t.seconds / N_ROWS for t in in_turn([*runs, asking(peer, ready.X_test)], 4))
    for learner, own in zip(models, ours, strict=True):
        times = f"fastcs {duration(own)}, scikit-learn {duration(theirs)}"
        print(f"{name:7}{learner:12}{theirs / own:6.1f}×  {times}", flush=True)


if __name__ == "__main__":
    print(machine())
    for name in ("adult", "german"):
        race(name)
