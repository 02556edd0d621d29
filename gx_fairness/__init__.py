"""Intersectional fairness checks and minimal repairs for Great Expectations.

Importing this package registers its expectations and actions with GX. Only the names exported
here are public.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from gx_fairness.actions.ledger import remediations
from gx_fairness.actions.record import RecordAction
from gx_fairness.actions.report import AIActReportAction
from gx_fairness.actions.undersample import UndersampleAction
from gx_fairness.errors import ConfigError, DataError, FairnessError, UnmeasurableError
from gx_fairness.expectations.bias_amplification import ExpectBiasAmplificationToBeBelow
from gx_fairness.expectations.custom import define_expectation
from gx_fairness.expectations.differential_fairness import (
    ExpectDifferentialFairnessToBeBelow,
    ExpectDifferentialFairnessToSatisfyEightyPercentRule,
)
from gx_fairness.expectations.impact_ratio import ExpectImpactRatioToSatisfyFourFifthsRule
from gx_fairness.expectations.independent_disparity import ExpectIndependentDisparityToBeBelow
from gx_fairness.expectations.intersectional_disparity import (
    ExpectIntersectionalDisparityToBeBelow,
)
from gx_fairness.expectations.loading import register
from gx_fairness.expectations.no_subgroup_lost import ExpectNoSubgroupToBeLost
from gx_fairness.expectations.outcome_association import ExpectOutcomeAssociationToBeBelow
from gx_fairness.expectations.population_shares import ExpectSubgroupSharesToMatchPopulation
from gx_fairness.expectations.rates_near import ExpectSubgroupRatesToBeNear
from gx_fairness.expectations.rates_stable import ExpectSubgroupRatesToBeStable
from gx_fairness.expectations.subgroup_fairness import ExpectSubgroupFairnessToBeBelow
from gx_fairness.measurement import Measurement, measure
from gx_fairness.remediation.api import fairest_subset, reweigh, tradeoff, undersample
from gx_fairness.remediation.repair import Repair

if TYPE_CHECKING:
    from gx_fairness.models import (
        DifferentialFairnessClassifier,
        FairUndersampler,
        SubgroupFairnessClassifier,
        boundary_distance,
        evaluate_repair,
    )

__version__ = version("gx_fairness")

# These need scikit-learn, which is slow to import.
_FROM_MODELS = (
    "DifferentialFairnessClassifier",
    "FairUndersampler",
    "SubgroupFairnessClassifier",
    "boundary_distance",
    "evaluate_repair",
)


def __getattr__(name: str) -> Any:
    if name in _FROM_MODELS:
        return getattr(import_module("gx_fairness.models"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "AIActReportAction",
    "ConfigError",
    "DataError",
    "DifferentialFairnessClassifier",
    "ExpectBiasAmplificationToBeBelow",
    "ExpectDifferentialFairnessToBeBelow",
    "ExpectDifferentialFairnessToSatisfyEightyPercentRule",
    "ExpectImpactRatioToSatisfyFourFifthsRule",
    "ExpectIndependentDisparityToBeBelow",
    "ExpectIntersectionalDisparityToBeBelow",
    "ExpectNoSubgroupToBeLost",
    "ExpectOutcomeAssociationToBeBelow",
    "ExpectSubgroupFairnessToBeBelow",
    "ExpectSubgroupRatesToBeNear",
    "ExpectSubgroupRatesToBeStable",
    "ExpectSubgroupSharesToMatchPopulation",
    "FairUndersampler",
    "FairnessError",
    "Measurement",
    "RecordAction",
    "Repair",
    "SubgroupFairnessClassifier",
    "UndersampleAction",
    "UnmeasurableError",
    "boundary_distance",
    "define_expectation",
    "evaluate_repair",
    "fairest_subset",
    "measure",
    "register",
    "remediations",
    "reweigh",
    "tradeoff",
    "undersample",
]
