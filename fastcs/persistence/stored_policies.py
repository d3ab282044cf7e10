"""What a `Policy` adds to its parameters in a model file."""

import numpy as np

from fastcs.core.decisions import capacity_limits
from fastcs.learners.adapter import AdaptedClassifier
from fastcs.learners.base import CostClassifier
from fastcs.learners.stored.fields import Fields, Record, require
from fastcs.policy.calibration import Calibration
from fastcs.policy.cutoffs import Cutoffs
from fastcs.policy.policy import Policy
from fastcs.policy.scores import Scores


def policy_record(policy: Policy) -> Record:
    record = Record()
    if policy._adapted is not None:
        record["estimator"] = policy._adapted.model
    if policy._calibration is not None:
        slope, intercepts, floor = policy._calibration
        record["calibration"] = Record(slope=slope, intercepts=intercepts, floor=floor)
    if (prices := policy._prices) is not None and (cutoffs := policy._cutoffs) is not None:
        record["cutoffs"] = Record(
            prices=prices, shares=cutoffs.shares, always_apply=cutoffs.always_apply
        )
    return record


def read_policy(policy: Policy, fields: Fields) -> None:
    model = fields.anything("estimator") if "estimator" in fields else policy.estimator
    is_model = isinstance(model, CostClassifier | Scores | Policy)
    require(is_model and model.__sklearn_is_fitted__(), "the policy's estimator is not fitted")
    if "estimator" in fields:
        policy._adapted, policy.estimator_ = AdaptedClassifier(model, model.classes_), model
    costs = policy.cost_table_
    capacity_limits(policy.capacity, costs.decisions, 0)
    if "calibration" in fields:
        stored = fields.record("calibration")
        slope, floor = stored.value("slope", float), stored.value("floor", float)
        require(0 < slope < np.inf and 0 < floor < 1, "the calibration is out of range")
        intercepts = stored.weights("intercepts", len(costs.classes))
        policy._calibration = Calibration(slope, intercepts, floor)
    if "cutoffs" in fields:
        stored = fields.record("cutoffs")
        prices = stored.array("prices", np.float64, (len(costs.decisions),))
        require((prices >= 0).all() and np.isfinite(prices).any(), "a cut-off is out of range")
        shares, always_apply = stored.value("shares", dict), stored.value("always_apply", bool)
        capacity_limits(shares, costs.decisions, 0)
        policy._cutoffs = Cutoffs(prices, shares, always_apply, costs, dict(policy.capacity or {}))
