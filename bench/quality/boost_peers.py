"""LightGBM as a careful practitioner uses it, as a peer for any benchmark."""

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold

from fastcs.core.costs import cost_matrix


class TunedLightGBM(ClassifierMixin, BaseEstimator):
    """Rounds by 5-fold cross-validation, the fold models averaged, then the cheapest decision.

    Text columns must be categoricals. ``flip_rates``, for two classes, tells it the share of each
    class's rows that carry the other label.
    """

    def __init__(self, costs=None, *, flip_rates=None, random_state=0):
        self.costs = costs
        self.flip_rates = flip_rates
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_, labels = np.unique(y, return_inverse=True)
        n_classes = len(self.classes_)
        settings = {
            "objective": "binary" if n_classes == 2 else "multiclass",
            "num_class": 1 if n_classes == 2 else n_classes,
            "learning_rate": 0.08,
            "num_leaves": 12,
            "min_data_in_leaf": 15,
            "feature_fraction": 0.5,
            "lambda_l2": 5,
            "max_bin": 63,
            "seed": self.random_state,
            "num_threads": 1,
            "verbose": -1,
        }
        folds = StratifiedKFold(5, shuffle=True, random_state=self.random_state)
        self.folds_ = lightgbm.cv(
            settings,
            lightgbm.Dataset(X, labels),
            num_boost_round=5_000,
            folds=list(folds.split(X, labels)),
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
            return_cvbooster=True,
        )["cvbooster"]
        return self

    def predict_proba(self, X):
        shares = np.mean(self.folds_.predict(X, num_iteration=self.folds_.best_iteration), axis=0)
        if shares.ndim == 2:
            return shares
        first, second = self.flip_rates or (0, 0)
        shares = np.clip((shares - first) / (1 - first - second), 0, 1)
        return np.column_stack([1 - shares, shares])

    def predict(self, X):
        costs = cost_matrix(self.costs, self.classes_)
        return self.classes_[(self.predict_proba(X) @ costs).argmin(axis=1)]


def catboost_probabilities(X, y, X_test, seed):
    """CatBoost's defaults on one thread, with the categories declared and no validation set."""
    from catboost import CatBoostClassifier

    names = X.select_dtypes("category").columns.tolist()
    X, X_test = (rows.assign(**{n: rows[n].cat.codes for n in names}) for rows in (X, X_test))
    settings = {"thread_count": 1, "verbose": 0, "allow_writing_files": False, "random_seed": seed}
    return CatBoostClassifier(cat_features=names, **settings).fit(X, y).predict_proba(X_test)
