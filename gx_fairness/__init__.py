"""Intersectional fairness checks and minimal repairs for Great Expectations.

Importing this package registers its expectations and actions with GX. Only the names exported
here are public.
"""

from importlib.metadata import version

from gx_fairness.actions.ledger import remediations
from gx_fairness.actions.record import RecordAction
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

__version__ = version("gx_fairness")

__all__ = [
    "ConfigError",
    "DataError",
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
    "FairnessError",
    "Measurement",
    "RecordAction",
    "Repair",
    "UndersampleAction",
    "UnmeasurableError",
    "define_expectation",
    "fairest_subset",
    "measure",
    "register",
    "remediations",
    "reweigh",
    "tradeoff",
    "undersample",
]
