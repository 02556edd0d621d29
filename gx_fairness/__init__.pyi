# The public names. `__init__.py` reads these imports, and makes each when it is first used.
from .actions.notify import NotifyAction
from .actions.record import AIActReportAction, RecordAction
from .actions.state import remediations
from .actions.undersample import UndersampleAction
from .core.errors import ConfigError, DataError, FairnessError, UnmeasurableError
from .diagnosis.gap_explanation import explain_gap
from .diagnosis.measurement import Measurement, measure
from .diagnosis.proxy_search import proxies
from .diagnosis.scanning import scan
from .expectations.amounts import (
    ExpectAucGapToBeBelow,
    ExpectCalibrationGapToBeBelow,
    ExpectSubgroupAucToBeStable,
    ExpectSubgroupValuesToBeStable,
    ExpectValueGapToBeBelow,
)
from .expectations.baseline import (
    ExpectNoSubgroupToBeLost,
    ExpectSubgroupRatesToBeStable,
)
from .expectations.custom import define_expectation
from .expectations.diagnosis import (
    ExpectAdjustedGapToBeBelow,
    ExpectNoSubgroupToBeWorseOff,
    ExpectProxyStrengthToBeBelow,
)
from .expectations.loading import register
from .expectations.population_shares import ExpectSubgroupSharesToMatchPopulation
from .expectations.rates import (
    ExpectBiasAmplificationToBeBelow,
    ExpectCandidateToBeNoLessFair,
    ExpectDifferentialFairnessToBeBelow,
    ExpectDifferentialFairnessToSatisfyEightyPercentRule,
    ExpectImpactRatioToSatisfyFourFifthsRule,
    ExpectIndependentDisparityToBeBelow,
    ExpectIntersectionalDisparityToBeBelow,
    ExpectOutcomeAssociationToBeBelow,
    ExpectSubgroupFairnessToBeBelow,
    ExpectSubgroupRatesToBeNear,
)
from .models import (
    DifferentialFairnessClassifier,
    FairUndersampler,
    SubgroupFairnessClassifier,
    boundary_distance,
    evaluate_repair,
    reweigh_for_model,
)
from .repair.api import fairest_subset, oversample, reweigh, tradeoff, undersample
from .repair.result import Repair
from .runs.api import backfill, check, run
from .runs.result import Run

__version__: str

__all__ = [
    "AIActReportAction",
    "ConfigError",
    "DataError",
    "DifferentialFairnessClassifier",
    "ExpectAdjustedGapToBeBelow",
    "ExpectAucGapToBeBelow",
    "ExpectBiasAmplificationToBeBelow",
    "ExpectCalibrationGapToBeBelow",
    "ExpectCandidateToBeNoLessFair",
    "ExpectDifferentialFairnessToBeBelow",
    "ExpectDifferentialFairnessToSatisfyEightyPercentRule",
    "ExpectImpactRatioToSatisfyFourFifthsRule",
    "ExpectIndependentDisparityToBeBelow",
    "ExpectIntersectionalDisparityToBeBelow",
    "ExpectNoSubgroupToBeLost",
    "ExpectNoSubgroupToBeWorseOff",
    "ExpectOutcomeAssociationToBeBelow",
    "ExpectProxyStrengthToBeBelow",
    "ExpectSubgroupAucToBeStable",
    "ExpectSubgroupFairnessToBeBelow",
    "ExpectSubgroupRatesToBeNear",
    "ExpectSubgroupRatesToBeStable",
    "ExpectSubgroupSharesToMatchPopulation",
    "ExpectSubgroupValuesToBeStable",
    "ExpectValueGapToBeBelow",
    "FairUndersampler",
    "FairnessError",
    "Measurement",
    "NotifyAction",
    "RecordAction",
    "Repair",
    "Run",
    "SubgroupFairnessClassifier",
    "UndersampleAction",
    "UnmeasurableError",
    "backfill",
    "boundary_distance",
    "check",
    "define_expectation",
    "evaluate_repair",
    "explain_gap",
    "fairest_subset",
    "measure",
    "oversample",
    "proxies",
    "register",
    "remediations",
    "reweigh",
    "reweigh_for_model",
    "run",
    "scan",
    "tradeoff",
    "undersample",
]
