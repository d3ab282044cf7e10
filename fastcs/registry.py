"""The one list of fastcs's learners, which study files, commands, ``save`` and ``load`` read.

A learner's class says how it is stored and described. Its kind stands here, and the class is
imported on first use, so that the command line can list the kinds without loading any of them.
"""

from pkgutil import resolve_name
from typing import Any

# Model files and studies store these kinds, so none may change.
LEARNERS = {
    "tree": "fastcs.learners.tree:CostTreeClassifier",
    "lm": "fastcs.learners.lm:LMClassifier",
    "forest": "fastcs.learners.forest:CostForestClassifier",
    "boost": "fastcs.learners.boost:CostBoostClassifier",
    "noise_aware": "fastcs.cleaning.classifier:NoiseAwareClassifier",
}
# For studies. The commands fit and compare do not offer these.
BASELINES = {
    "metacost": "fastcs.learners.baselines:MetaCostClassifier",
    "costing": "fastcs.learners.baselines:CostingClassifier",
    "cost_weighted": "fastcs.learners.cost_weighted:CostWeightedClassifier",
    "reweighted": "fastcs.cleaning.reweighted:ReweightedClassifier",
    "adacost": "fastcs.learners.adacost:AdaCostClassifier",
}
# These decide on what another model has learned.
POLICIES = {"policy": "fastcs.policy.policy:Policy", "scores": "fastcs.policy.scores:Scores"}


def all_learners() -> dict[str, str]:
    return LEARNERS | BASELINES


def all_kinds() -> dict[str, str]:
    return all_learners() | POLICIES


def learner_class(kind: str) -> Any:
    return resolve_name(all_kinds()[kind])


def kind_of(learner: object) -> str | None:
    """None for any other estimator, a subclass included: its kind would not bring back its code."""
    path = f"{type(learner).__module__}:{type(learner).__qualname__}"
    return next((kind for kind, known_path in all_kinds().items() if known_path == path), None)


def class_names() -> dict[str, str]:
    """Each learner's public name, with its module."""
    paths = all_kinds().values()
    return {name: module for module, name in (path.split(":") for path in paths)}
