"""The baseline filters beside their packages: python -m bench.speed.filter_speed

Both sides get one thread and the same scaled inputs, or the same held-out probabilities. A ratio
above 1 means that fastcs is faster.
"""

from functools import partial

import numpy as np
from cleanlab.filter import find_label_issues
from imblearn.under_sampling import EditedNearestNeighbours
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import fastcs
from bench.quality.tables import table
from bench.speed.timing import duration, in_turn, machine


def peer_enn(X, y):
    editor = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    editor.fit_resample(X, y)
    return np.isin(np.arange(len(y)), editor.sample_indices_)


def main():
    print(machine())
    for name in ("wdbc", "spambase", "pendigits", "magic"):
        X, y, _ = table(name)
        is_first = ~X.duplicated().to_numpy()
        X, y = scale(X[is_first]), fastcs.add_label_noise(y[is_first], 0.2, random_state=0)
        proba = cross_val_predict(LogisticRegression(max_iter=500), X, y, method="predict_proba")
        pairs = {
            "enn": (partial(fastcs.filter_labels, X, y, "enn"), partial(peer_enn, X, y)),
            "confident": (
                partial(fastcs.filter_labels, X, y, "confident", proba=proba),
                lambda y=y, proba=proba: ~find_label_issues(y, proba, n_jobs=1),
            ),
        }
        for method, runs in pairs.items():
            with threadpool_limits(1):
                ours, theirs = in_turn(runs, rounds=5)
            ratio, agreement = (
                theirs.seconds / ours.seconds,
                np.mean(ours.outcome == theirs.outcome),
            )
            print(
                f"{name:10}{method:10}{duration(ours.seconds):>9}{ratio:6.1f} ×{agreement:9.2%} "
                "alike"
            )


if __name__ == "__main__":
    main()
