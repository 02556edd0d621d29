"""What every template says alike of the records that it is made from."""

import datetime as dt
from collections.abc import Sequence, Sized
from typing import Any

from gx_fairness.core.errors import DataError, listing
from gx_fairness.history.records.recent import Recent
from gx_fairness.results.record import RunRecord, package_versions
from gx_fairness.views.words import quoted


def time_of(record: RunRecord) -> str:
    return f"{record.time.astimezone(dt.timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def which_run(record: RunRecord) -> dict[str, Any]:
    period = record.period and record.period.to_dict()
    return {"record": record.id, "time": time_of(record), "period": period}


def provenance(recent: Recent) -> dict[str, Any]:
    """Return what `verify` needs: the release that writes the report, and the latest records."""
    anchors = [
        {"dataset": name, **each} for name in recent.datasets for each in recent.anchors(name)
    ]
    return {"release": package_versions()["gx_fairness"], "anchors": anchors}


def require_some(records: Sized, damaged: Sequence[str]) -> None:
    if not len(records):
        raise DataError(" ".join(["There is no run record to report on.", *damaged]))


def in_quotes(*values: object) -> str:
    """Columns or labels in a sentence."""
    return listing(quoted(each, 60) for each in values)
