"""Intersectional fairness checks and minimal repairs for Great Expectations.

Once both this package and GX are imported, in either order, GX knows our expectations and actions.
Only the names exported here are public.
"""

from importlib import import_module
from importlib.metadata import version

import lazy_loader
import wrapt

from gx_fairness.core.importing import wait_for_gx as _wait_for_gx

__version__ = version("gx_fairness")
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_WITHOUT_GX = {
    *("ConfigError", "DataError", "FairnessError", "UnmeasurableError", "Measurement", "Repair"),
    *("Run", "backfill", "check", "explain_gap", "measure", "proxies", "run", "scan"),
}

# Importing a module registers the classes in it. `loading` guards what GX stores and reads.
_ADAPTER = [
    "expectations.loading",
    "expectations.rates",
    "expectations.amounts",
    "expectations.baseline",
    "expectations.population_shares",
    "expectations.diagnosis",
    "actions.undersample",
    "actions.record",
    "actions.notify",
]


def __getattr__(name: str) -> object:
    if name in __all__ and name not in _WITHOUT_GX:
        _wait_for_gx()
    return _imported(name)


@wrapt.when_imported("great_expectations")
def _register(_: object) -> None:
    """Register everything as soon as GX is there. It takes seconds to import, so we never ask."""
    for module in _ADAPTER:
        import_module(f"{__name__}.{module}")
