"""Intersectional fairness checks and minimal repairs for Great Expectations.

Once both this package and GX are imported, in either order, GX knows our expectations and actions.
Only the names exported here are public.
"""

from importlib import import_module
from importlib.metadata import version

import lazy_loader
import wrapt

__version__ = version("gx_fairness")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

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


@wrapt.when_imported("great_expectations")
def _register(_: object) -> None:
    """Register everything as soon as GX is there. It takes seconds to import, so we never ask."""
    for module in _ADAPTER:
        import_module(f"{__name__}.{module}")
