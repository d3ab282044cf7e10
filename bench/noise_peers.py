"""NoiseAwareClassifier and audit_labels beside cleanlab and scikit-learn's tuned threshold.

python -m bench.noise_peers [--repeats 10] [--only cost|audit]

cleanlab comes with the extra "peers". The tuned threshold takes two classes only.
"""

from importlib.util import find_spec
from itertools import product

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV, cross_val_predict
from threadpoolctl import threadpool_limits

from bench.noise_workload import against_the_oracle, load, parser, print_shares, run
from fastcs import NoiseAwareClassifier, add_label_noise, audit_labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.data.schema import encode, learn_schema

FOREST = RandomForestClassifier(min_samples_leaf=5, random_state=0)  # leaves of 1 learn the flips
BOOSTING = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
LOGISTIC = LogisticRegression(max_iter=1_000)
FIRST = 50  # rows that a person checks

_FITS = {}


def encoder(X):
    """Gives the one-hot, imputed and scaled rows that a study gives to scikit-learn's learners."""
    table = EncodedTable(*learn_schema(X, None))
    schema, scaling = table.schema, learn_scaling(table)
    return lambda rows: one_hot(EncodedTable(schema, encode(rows, schema, "The peer")), scaling)


class Remembered(ClassifierMixin, BaseEstimator):
    """Spares the tuned threshold the same fits for each cost ratio."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        key = joblib.hash((repr(self.estimator), X, y))
        self.model_ = _FITS.get(key)
        if self.model_ is None:
            if len(_FITS) > 100:
                _FITS.clear()
            _FITS[key] = self.model_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class TunedThreshold(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator, costs=None):
        self.estimator = estimator
        self.costs = costs

    def fit(self, X, y):
        self.classes_, codes = np.unique(y, return_inverse=True)
        matrix, self.encode_ = self.costs.loc[self.classes_, self.classes_].to_numpy(), encoder(X)
        scorer = make_scorer(lambda true, said: -matrix[true, said].mean())
        folds = StratifiedKFold(shuffle=True, random_state=0)
        search = TunedThresholdClassifierCV(Remembered(self.estimator), scoring=scorer, cv=folds)
        self.model_ = search.fit(self.encode_(X), codes)
        return self

    def predict(self, X):
        return self.classes_[self.model_.predict(self.encode_(X))]


class Cleanlab(ClassifierMixin, BaseEstimator):
    """CleanLearning on labels of any type. A study takes the cheapest decision for it."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        from cleanlab.classification import CleanLearning

        self.classes_, codes = np.unique(y, return_inverse=True)
        model = CleanLearning(clone(self.estimator), seed=0, find_label_issues_kwargs={"n_jobs": 1})
        self.model_ = model.fit(X, codes)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.classes_[self.model_.predict(X)]


def compare_costs(datasets, options, has_cleanlab):
    learners = {
        "noise_aware": NoiseAwareClassifier(),
        "tuned threshold, forest": TunedThreshold(FOREST),
        "tuned threshold, boosting": TunedThreshold(BOOSTING),
    }
    if has_cleanlab:
        learners |= {"cleanlab, forest": Cleanlab(FOREST), "cleanlab, logistic": Cleanlab(LOGISTIC)}
    print_shares(against_the_oracle(run(datasets, learners, options), datasets, options))


def suspects(X, labels, has_cleanlab):
    """Each method's name, and the rows that it flags, the most suspect first."""
    yield "audit_labels", audit_labels(X, labels).query("p_wrong > 0.5")["row"].to_numpy()
    if has_cleanlab:
        from cleanlab.filter import find_label_issues

        inputs, folds = encoder(X)(X), StratifiedKFold(shuffle=True, random_state=0)
        for name, model in (("forest", FOREST), ("logistic", LOGISTIC)):
            held_out = cross_val_predict(model, inputs, labels, cv=folds, method="predict_proba")
            ranked = find_label_issues(
                labels, held_out, return_indices_ranked_by="self_confidence", n_jobs=1
            )
            yield f"find_label_issues, {name}", ranked


def compare_audits(datasets, options, has_cleanlab):
    random, found = np.random.default_rng(options.seed), []
    grid = product(datasets.values(), ("trc", "prc"), options.levels, range(options.repeats))
    for (X, y), model, level, _ in grid:
        true = np.unique(y, return_inverse=True)[1]
        labels = add_label_noise(true, level, model=model, random_state=random)
        wrong = labels != true
        for method, rows in suspects(X, labels, has_cleanlab):
            f1 = f1_score(wrong, np.isin(np.arange(len(true)), rows))
            found.append((method, wrong[rows[:FIRST]].sum(), f1))
    table = pd.DataFrame(found, columns=["method", f"flips in the first {FIRST}", "F1 of all"])
    print(f"\nRows flagged, against the injected flips\n{table.groupby('method').mean().round(2)}")


def main():
    arguments = parser(__doc__, repeats=10)
    arguments.add_argument("--only", choices=["cost", "audit"])
    options = arguments.parse_args()
    has_cleanlab = find_spec("cleanlab") is not None
    if not has_cleanlab:
        print("cleanlab is not installed, and is skipped.")
    datasets = load(options)
    print(f"Repeats: {options.repeats}")
    with threadpool_limits(1):
        if options.only != "audit":
            compare_costs(datasets, options, has_cleanlab)
        if options.only != "cost":
            compare_audits(datasets, options, has_cleanlab)


if __name__ == "__main__":
    main()
