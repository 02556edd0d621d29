"""One finding from the two estimates of inferred groups, which usually bracket the truth."""

from dataclasses import replace
from typing import TYPE_CHECKING

from gx_fairness.core.counts import Countable, Estimator
from gx_fairness.measures.probabilities import LEAST_EFFECTIVE_SIZE, Estimated
from gx_fairness.results.shapes import to_json_number

if TYPE_CHECKING:
    from gx_fairness.checks.base import Check, Finding

ESTIMATORS: tuple[Estimator, ...] = "weighted", "regression"


def estimating(
    check: "Check", estimator: Estimator, least_size: int = LEAST_EFFECTIVE_SIZE
) -> "Check":
    """Return the check that goes by one estimate alone."""
    given = Estimated(check.settings.protected_probabilities, estimator, least_size)
    return check.with_settings(protected_probabilities=given)


def by_both_estimates(check: "Check", source: Countable) -> "Finding":
    """Return the finding of the worse estimate, with a verdict only where both agree."""
    found = {"regression": _by_regression(check, source)}
    found["weighted"] = estimating(check, "weighted").find(source)
    for finding in found.values():
        if finding.verdict == "unmeasurable":
            return finding
    sign = -1 if check.higher_is_fairer else 1
    name = max(found, key=lambda name: sign * (found[name].value or 0))
    # The regression also tells best whose rows were set aside.
    worse = replace(found[name], accounts=found["regression"].accounts)
    verdicts = {finding.verdict for finding in found.values()}
    details = worse.details | {
        "estimate": name,
        "estimates": {name: to_json_number(found[name].value) for name in ESTIMATORS},
        "shortfall": None,  # it would be in effective rows, which are nobody's
    }
    if any("rounded" in finding.details for finding in found.values()):
        details.setdefault("rounded", ["interval"])
    if details.get("interval"):
        lows, highs = zip(*(each.details["interval"] for each in found.values()), strict=True)
        details["interval"] = [min(lows, key=float), max(highs, key=float)]
    if len(verdicts) == 1:
        return replace(worse, details=details)
    if "fail" in verdicts and check.settings.on_inconclusive == "fail_if_significant":
        return replace(worse, verdict="fail", details=details)
    details.pop("sources", None)
    return replace(worse, verdict="inconclusive", details=details)


def _by_regression(check: "Check", source: Countable) -> "Finding":
    """If the group sways who meets a row condition, only all rows together show the whole gap."""
    own = estimating(check, "regression").find(source)
    if own.verdict in ("fail", "unmeasurable") or not source.count(check.grouping).grouping.where:
        return own
    of_all = estimating(check, "regression_of_all").find(source)
    return of_all if of_all.verdict == "fail" else own
