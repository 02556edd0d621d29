"""Whether an issued report follows from the records that it names."""

import datetime as dt
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from gx_fairness.core.errors import ConfigError, DataError
from gx_fairness.core.period_units import period_of
from gx_fairness.history.records.issues import Issue, digest_of, issues_in, number_in
from gx_fairness.history.records.ledger import Ledger
from gx_fairness.history.records.recent import Recent
from gx_fairness.history.records.series import Series
from gx_fairness.reports.catalog import DEFAULT_TEMPLATE, template_named
from gx_fairness.reports.declarations import ROLES, Declarations
from gx_fairness.reports.ll144.topics import EXCLUSION_REASON
from gx_fairness.reports.pages import to_html
from gx_fairness.reports.template import Content
from gx_fairness.reports.words import Words
from gx_fairness.results.record import package_versions
from gx_fairness.storage.locations import reaching

# Of a report that another release has worded, these texts can still be compared.
_FIXED_TEXTS = "status", "verdict", "record", "state"
# These follow from which subgroups cover the small ones, and each release chooses those itself.
_OF_THE_COVER = {
    *("masked", "masked_subgroups", "masked_categories", "value_among_shown", "ratio_to_shown"),
    *("figures_withheld", "shares_withheld", "subgroups_withheld"),
    *("rows_by_outcome", "raised", "lowered", "has_impact_ratios", "sets_verdict"),
}


@dataclass
class Verdict:
    """`limits` say what could not be checked."""

    faults: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)


def verify_issues(ledgers: Sequence[Ledger]) -> tuple[list[str], list[str]]:
    """Return the digests of the issues that are kept whole, and the faults of the others."""
    digests, faults = [], []
    previous: list[Content] = []
    series = [ledger.of(name) for ledger in ledgers for name in ledger.datasets]
    for issue in _issues(ledgers):
        try:
            content = issue.content()
            digests.append(content["issue"]["digest"])
            issue.require_whole()
        except DataError as error:
            faults.append(str(error))
            continue
        previous += filter(None, [content["issue"]["previous"]])
        # An issue on several histories also names records that lie in the others.
        is_alone = len(content["datasets"]) == 1
        here = {own.dataset for own in series}
        anchors = (entry for entry in content["anchors"] if is_alone or entry["dataset"] in here)
        if named := {entry["record"]: entry["digest"] for entry in anchors}:
            faults += [f"Issue {issue.number}: {fault}" for fault in _unmatched(named, series)]
    lost = (entry["number"] for entry in previous if entry["digest"] not in digests)
    faults += [
        f"Issue {number}, which a later one names, is missing or changed." for number in lost
    ]
    return digests, list(dict.fromkeys(faults))


def _issues(ledgers: Sequence[Ledger]) -> list[Issue]:
    return [issue for ledger in ledgers for issue in issues_in(ledger.folder)]


def _kept(digest: str, ledgers: Sequence[Ledger]) -> Content | None:
    """Return the content of the issue with this digest, if a history keeps it whole."""
    for issue in _issues(ledgers):
        with suppress(DataError):
            if (content := issue.content())["issue"]["digest"] == digest:
                return content
    return None


def _passes_for_an_issue(path: Path, text: str, ledgers: Sequence[Ledger]) -> bool:
    """Tell whether a reader would take it for an issue, by its name or by what it prints."""
    if number_in(path) is not None:
        return True
    for issue in _issues(ledgers):
        with suppress(DataError):
            if issue.content()["issue"]["digest"].removeprefix("sha256:") in text:
                return True
    return False


def verify_report(path: Path, ledgers: Sequence[Ledger], declared: Declarations) -> Verdict:
    """Make a report again from its records, and compare the two.

    JSON and issues hold their declarations. Other HTML is compared under those `declared`.
    """
    if path.suffix.lower() in (".json", ".html"):
        return _verify(path, _bytes_of(path), ledgers, declared)
    if not (path.suffix.lower() == ".pdf" and (issues := _issues(ledgers))):
        raise ConfigError(
            "--report takes the JSON or HTML report, or an issued PDF. For another PDF, give the "
            "digest that it prints with --digest."
        )
    stored = _bytes_of(path)
    for issue in issues:
        if issue.holds(stored):
            return verify_report(issue.path(".json"), ledgers, declared)
    return Verdict([f"{path} is none of the reports that were issued."])


def _bytes_of(path: Path) -> bytes:
    with reaching("read", path):
        return path.read_bytes()


def _verify(
    path: Path, stored: bytes, ledgers: Sequence[Ledger], declared: Declarations
) -> Verdict:
    try:
        text, is_json = stored.decode("utf-8-sig"), path.suffix.lower() == ".json"
        issued = json.loads(text) if is_json else _Page(text).facts
        names = {each["name"]: each.get("record") for each in issued.get("datasets", [])}
        names |= {each["dataset"]: None for each in issued.get("anchors", [])}
        template = template_named(issued.get("template", DEFAULT_TEMPLATE))
        below, declared = issued["mask_below"], _declared_in(issued) if is_json else declared
        span = period_of(issued["span"]) if issued.get("span") else None
        digest = issued["issue"]["digest"] if issued.get("issue") else None
        is_edited = is_json and digest and digest != digest_of(issued)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not a report that names its records.") from error
    # A report without `span` comes from a release that let no waiver expire after its run.
    is_undated = template.is_controlled and "span" not in issued
    is_ours = issued.get("release") == package_versions()["gx_fairness"] and not is_undated
    day, kept = dt.date.min if is_undated else None, None
    if not digest and _passes_for_an_issue(path, text, ledgers):
        return Verdict([f"{path} was changed after it was issued."])
    if digest:
        if not (kept := _kept(digest, ledgers)):
            return Verdict([f"{path} claims to be an issue that the history does not keep."])
        if not (is_json or is_ours):
            is_edited = not any(issue.holds(stored) for issue in _issues(ledgers))
        if is_edited:
            return Verdict([f"{path} was changed after it was issued."])
        declared, day = _declared_in(kept), dt.date.fromisoformat(kept["issue"]["date"])
    anchors = {each["record"]: each["digest"] for each in issued.get("anchors", [])}
    named = dict.fromkeys(filter(None, names.values())) | anchors
    series = [ledger.of(name) for ledger in ledgers for name in ledger.datasets if name in names]
    if faults := list(_unmatched(named, series)):
        return Verdict(faults)
    then = [_as_reported(each, named, issued) for each in series]
    notes = (issued.get(key, []) for key in ("damaged_records", "unrecorded_datasets"))
    damaged, unrecorded = notes
    document = template.build(Recent([], then, damaged, unrecorded, span, day), declared, below)
    if kept:
        document.content["issue"] = kept["issue"]
    shared = "the figures that both show were compared, but not its wording or its list of rows"
    limits = [] if is_ours else [f"Another release wrote {path}, so {shared}."]
    where = None
    if is_json:
        where = next(_differences(issued, json.loads(json.dumps(document.content)), is_ours), None)
    elif not is_ours:
        limits = [f"Another release wrote {path}, so only the records that it names were checked."]
    elif to_html(template, document).splitlines() != text.splitlines():
        where = "its text, unless the declarations have changed since"
    faults = [f"{path} does not follow from the records. It differs in {where}."] if where else []
    return Verdict(faults, limits)


def _unmatched(named: dict[str, Any], series: Sequence[Series]) -> Iterator[str]:
    digests = {entry.id: entry.digest for each in series for entry in each.entries}
    if not named:
        yield "The report names no record."
    for id, digest in named.items():
        if id not in digests:
            yield f"The record {id}, which the report names, is missing or damaged."
        elif digest not in (None, digests[id]):
            yield f"The record {id} is not the one that the report names."


def _as_reported(series: Series, named: dict[str, Any], issued: Content) -> Series:
    """Records of earlier releases have no digest in a report, which then goes by their time."""
    if any(named.get(entry.id) for entry in series.entries):
        return series.as_of(named)
    last = re.sub("[-:]", "", issued["as_of"])
    earlier = [entry.id for entry in series.entries if entry.previous is None]
    return series.as_of([id for id in earlier if id[: len(last)] <= last or id in named])


def _declared_in(issued: Content) -> Declarations:
    texts = {each["key"]: each["text"] for each in issued["declarations"] if each["text"]}
    if issued.get("exclusion_reason"):
        texts[EXCLUSION_REASON] = issued["exclusion_reason"]
    prefix = f"{ROLES}."
    roles = {key.removeprefix(prefix): e for key, e in texts.items() if key.startswith(prefix)}
    responses = {id: dict(terms) for id, terms in issued.get("responses", {}).items()}
    return Declarations(texts, roles, Words(**issued.get("words", {})), responses)


def _differences(issued: Any, made: Any, is_exact: bool, path: str = "") -> Iterator[str]:
    """Yield the paths at which they differ. Unless `is_exact`, only shared figures count."""
    if not is_exact and path.endswith(".tables") and isinstance(issued, list):
        made = made[: len(issued)]  # later releases add their tables after the earlier ones
    if not is_exact and (before := _by_name(issued)) and (now := _by_name(made)):
        for place, name in enumerate(before):
            yield from _differences(before[name], now.get(name, {}), is_exact, f"{path}[{place}]")
    elif isinstance(issued, dict) and isinstance(made, dict):
        for key in made | issued:
            if key in issued and key in made and (is_exact or key not in _OF_THE_COVER):
                yield from _differences(issued[key], made[key], is_exact, f"{path}.{key}")
            elif is_exact:
                yield f"{path}.{key}".lstrip(".")
    elif isinstance(issued, list) and isinstance(made, list) and len(issued) == len(made):
        for place, pair in enumerate(zip(issued, made, strict=True)):
            yield from _differences(*pair, is_exact, f"{path}[{place}]")
    elif issued != made:
        are_figures = all(isinstance(each, int | float) for each in (issued, made))
        is_fixed = path.rpartition(".")[2] in _FIXED_TEXTS and not path.endswith("overview.verdict")
        if is_exact or are_figures or is_fixed:
            yield path.lstrip(".")


def _by_name(entries: Any) -> dict[str, Any]:
    """Return the entries of a list by their names. It is empty unless each has one of its own."""
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        return {}
    named = {str(entry["name"]): entry for entry in entries if "name" in entry}
    return named if len(named) == len(entries) else {}


class _Page(HTMLParser):
    """Finds the facts that an HTML report keeps in its head."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.facts: Content = {}
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "meta" and attributes.get("name") == "gx-fairness-records":
            self.facts = json.loads(attributes["content"] or "")
