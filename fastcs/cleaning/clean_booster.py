"""A booster with the noise undone in its own leaves.

Its blend has one slope, on the logits. The clean model is then again a sum of trees, which is as
monotone as the booster, and is explained and exported like any other.
"""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastcs.cleaning.blend import Blend
from fastcs.core.errors import InputError
from fastcs.data.schema import Features
from fastcs.kernels.boost.ensemble import weighted_sum
from fastcs.kernels.common.arrays import Floats
from fastcs.learners.adapter import AdaptedClassifier
from fastcs.learners.base import CostClassifier
from fastcs.learners.boost import CostBoostClassifier

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def is_whole_booster(learner: AdaptedClassifier) -> bool:
    """Whether it is a booster with a score for every class."""
    model = learner.model
    return isinstance(model, CostBoostClassifier) and len(model.classes_) == len(learner.classes)


def booster_scores(probabilities: Floats) -> Floats:
    """The logits, but for a constant in each row."""
    return np.log(probabilities.clip(min=1e-15))[None]


def fold_blend_into(booster: CostBoostClassifier, blend: Blend) -> Blend:
    """Scale the leaves and shift the base. Returns the blend that is left, which has no slopes."""
    scaled = weighted_sum([booster.ensemble_], blend.slopes.tolist())
    shift = np.diff(blend.intercepts) if len(blend.intercepts) == 2 else blend.intercepts
    booster.ensemble_, booster.oof_scores_ = replace(scaled, base=scaled.base + shift), None
    return Blend(np.zeros(0), np.zeros_like(blend.intercepts))


def as_booster(model: Any) -> Any:
    """The booster that a noise-aware classifier around one comes to. Any other model stays."""
    is_around = isinstance(model, AroundBooster) and hasattr(model, "to_sql")
    return model._booster() if is_around else model


def _wraps_booster(model: "AroundBooster") -> bool:
    if not isinstance(model.estimator, CostBoostClassifier):
        raise AttributeError(
            "Only NoiseAwareClassifier(CostBoostClassifier()) is explained or written as SQL."
        )
    return True


class AroundBooster(CostClassifier):
    """The methods that the noise-aware classifier has if its estimator is a booster."""

    estimator: Any
    learner_: Any

    @available_if(_wraps_booster)
    def explain(self, X: Features, label: Hashable | None = None) -> pd.DataFrame:
        """As `CostBoostClassifier.explain`, of the clean log-odds."""
        return self._booster().explain(X, label)

    @available_if(_wraps_booster)
    def reasons(
        self, X: Features, top: int = 3, *, label: Hashable | None = None, values: bool = False
    ) -> pd.DataFrame:
        """As `CostBoostClassifier.reasons`, for this model's decisions."""
        return self._booster().reasons(X, top, label=label, values=values)

    @available_if(_wraps_booster)
    def plot_explanation(
        self, X: Features, label: Hashable | None = None, *, top: int = 10
    ) -> "Figure":
        """As `CostBoostClassifier.plot_explanation`, of the clean log-odds."""
        return self._booster().plot_explanation(X, label, top=top)

    @available_if(_wraps_booster)
    def to_sql(
        self,
        *,
        probabilities: bool = False,
        label: Hashable | None = None,
        dialect: str | None = None,
    ) -> str:
        """As `CostBoostClassifier.to_sql`, with this model's costs and clean probabilities."""
        return self._booster().to_sql(probabilities=probabilities, label=label, dialect=dialect)

    def _booster(self) -> CostBoostClassifier:
        """The clean booster, under this model's costs."""
        check_is_fitted(self)
        if self.learner_ is None or len(self.learner_.model.classes_) < len(self.classes_):
            raise InputError("A booster is explained or exported only if it met every class.")
        booster = copy(self.learner_.model)
        booster._keep_costs(self.cost_table_)
        return booster
