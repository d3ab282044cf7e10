"""Classification when mistakes have prices and training labels are partly wrong.

The names in ``__all__`` are the public surface; the subpackages are internal. Each name is
imported on first use, so that the command line starts without Numba, pandas or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastcs.registry import class_names

if TYPE_CHECKING:
    from fastcs.analysis.drift import drift as drift
    from fastcs.analysis.evaluation.evaluation import Evaluation as Evaluation
    from fastcs.analysis.evaluation.evaluation import evaluate as evaluate
    from fastcs.analysis.results import Results as Results
    from fastcs.analysis.results import load_results as load_results
    from fastcs.analysis.results import merge_results as merge_results
    from fastcs.cleaning.audit import audit_labels as audit_labels
    from fastcs.cleaning.checks import plan_checks as plan_checks
    from fastcs.cleaning.classifier import NoiseAwareClassifier as NoiseAwareClassifier
    from fastcs.cleaning.filters import filter_labels as filter_labels
    from fastcs.cleaning.label_noise import add_label_noise as add_label_noise
    from fastcs.cleaning.reweighted import ReweightedClassifier as ReweightedClassifier
    from fastcs.core.errors import SaturationWarning as SaturationWarning
    from fastcs.core.metrics import average_cost as average_cost
    from fastcs.core.metrics import cost_scorer as cost_scorer
    from fastcs.core.metrics import savings as savings
    from fastcs.core.saturation import break_even_rate as break_even_rate
    from fastcs.core.saturation import cost_of_error as cost_of_error
    from fastcs.core.saturation import rare_class_error as rare_class_error
    from fastcs.core.saturation import saturation_cost as saturation_cost
    from fastcs.core.saturation import saturation_error as saturation_error
    from fastcs.data.dataset import Dataset as Dataset
    from fastcs.data.simulation import make_simulation as make_simulation
    from fastcs.data.simulation import simulation_posterior as simulation_posterior
    from fastcs.io.datasets import load_dataset as load_dataset
    from fastcs.io.loading import read_table as read_table
    from fastcs.learners.adacost import AdaCostClassifier as AdaCostClassifier
    from fastcs.learners.baselines import CostingClassifier as CostingClassifier
    from fastcs.learners.baselines import MetaCostClassifier as MetaCostClassifier
    from fastcs.learners.boost import CostBoostClassifier as CostBoostClassifier
    from fastcs.learners.cost_weighted import CostWeightedClassifier as CostWeightedClassifier
    from fastcs.learners.forest import CostForestClassifier as CostForestClassifier
    from fastcs.learners.lm import LMClassifier as LMClassifier
    from fastcs.learners.tree import CostTreeClassifier as CostTreeClassifier
    from fastcs.persistence.model_file import load as load
    from fastcs.persistence.model_file import save as save
    from fastcs.policy.policy import Policy as Policy
    from fastcs.policy.scores import Scores as Scores
    from fastcs.study.learner import Learner as Learner
    from fastcs.study.learner import grid as grid
    from fastcs.study.random_costs import random_costs as random_costs
    from fastcs.study.study import Study as Study

__version__ = "0.2.0"

_HOMES = class_names() | {
    "audit_labels": "fastcs.cleaning.audit",
    "plan_checks": "fastcs.cleaning.checks",
    "filter_labels": "fastcs.cleaning.filters",
    "SaturationWarning": "fastcs.core.errors",
    "save": "fastcs.persistence.model_file",
    "load": "fastcs.persistence.model_file",
    "load_dataset": "fastcs.io.datasets",
    "read_table": "fastcs.io.loading",
    "make_simulation": "fastcs.data.simulation",
    "simulation_posterior": "fastcs.data.simulation",
    "add_label_noise": "fastcs.cleaning.label_noise",
    "average_cost": "fastcs.core.metrics",
    "cost_scorer": "fastcs.core.metrics",
    "savings": "fastcs.core.metrics",
    "evaluate": "fastcs.analysis.evaluation.evaluation",
    "drift": "fastcs.analysis.drift",
    "Evaluation": "fastcs.analysis.evaluation.evaluation",
    "saturation_cost": "fastcs.core.saturation",
    "saturation_error": "fastcs.core.saturation",
    "break_even_rate": "fastcs.core.saturation",
    "rare_class_error": "fastcs.core.saturation",
    "cost_of_error": "fastcs.core.saturation",
    "Dataset": "fastcs.data.dataset",
    "Learner": "fastcs.study.learner",
    "grid": "fastcs.study.learner",
    "random_costs": "fastcs.study.random_costs",
    "Results": "fastcs.analysis.results",
    "Study": "fastcs.study.study",
    "load_results": "fastcs.analysis.results",
    "merge_results": "fastcs.analysis.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastcs' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
