"""The content of the worksheet. It is also the JSON report: add keys, and never change one."""

from collections.abc import Iterator, Sequence

from gx_fairness.core.errors import ConfigError
from gx_fairness.core.labels import normalize
from gx_fairness.core.placeholders import DOUBTFUL_PLACEHOLDER
from gx_fairness.history.judgement import JUDGED, was_repaired
from gx_fairness.history.records.recent import Recent
from gx_fairness.privacy.disclosure import RecordDisclosure
from gx_fairness.privacy.tables import Disclosure
from gx_fairness.reports.declarations import Declarations
from gx_fairness.reports.ll144.samples import Sample, samples_of
from gx_fairness.reports.ll144.tables import table_of
from gx_fairness.reports.ll144.topics import EXCLUSION_REASON, TOPICS
from gx_fairness.reports.records import in_quotes, provenance, require_some, which_run
from gx_fairness.reports.template import Content, Document
from gx_fairness.results.record import RunRecord, is_of_counts

FORMAT_VERSION = 1
STATEMENT = (
    "This is a worksheet for an independent auditor, and not itself a bias audit. The rule sets no "
    "pass mark, so nothing here passes or fails."
)


def build(recent: Recent, declared: Declarations, mask_below: int) -> Document:
    reason = declared.answers.get(EXCLUSION_REASON)
    records = [record for name in recent.datasets if (record := recent.current(name))]
    damaged = recent.damaged
    require_some(records, damaged)
    datasets = [_dataset(each, mask_below, bool(reason)) for each in records]
    is_judged = all(each.status in JUDGED for each in records)
    if is_judged and not any(each["audits"] for each in datasets):
        why = [f"{e['check']}: {e['reason']}" for each in datasets for e in each["unused_checks"]]
        raise ConfigError(" ".join(["The template ll144 needs a check of selection rates.", *why]))
    entries = declared.entries(TOPICS, ())
    content = {
        "format_version": FORMAT_VERSION,
        "template": "ll144",
        "as_of": max(each["time"] for each in datasets),
        **provenance(recent),
        "mask_below": mask_below,
        "statement": STATEMENT,
        "declarations": [each for each in entries if each["key"] != EXCLUSION_REASON],
        "exclusion_reason": reason,
        "choices": list(_choices(bool(reason), datasets)),
        "datasets": datasets,
        "damaged_records": damaged,
        "unrecorded_datasets": recent.missing,
    }
    return Document(content)


def _dataset(record: RunRecord, below: int, excludes: bool) -> Content:
    samples, unused = samples_of(record)
    lists = [each.lists() for each in samples]
    # This document prints none of the checks' own tables.
    alone = record.model_copy(update={"results": [], "repair": None, "profile": None})
    mask = RecordDisclosure(alone, below, [own for each in lists for own in each])
    audits = []
    for sample, own in zip(samples, lists, strict=True):
        size = sum(each["size"] for each in own[0].entries)
        # To the audit, a table's pool is its total.
        is_shown = size >= below and mask.shows_totals and any(e.may_show_pool for e in own)
        total = size if is_shown else None
        tables = [table_of(each, total, below, excludes) for each in own]
        audits.append(
            {
                "check": sample.title,
                "kind": "scoring" if sample.is_scoring else "selection",
                "column": sample.decided_in,
                "favorable": sample.favorable,
                "row_condition": sample.result.settings.get("row_condition"),
                "applicants": total,
                "notes": list(_notes(sample, tables, mask, is_shown)),
                "tables": tables,
            }
        )
    fingerprint = record.data.fingerprint
    return {
        "name": record.dataset,
        **which_run(record),
        "was_counted": bool(record.results),
        "source": record.data.source,
        "data_fingerprint": None if is_of_counts(fingerprint) else fingerprint,
        "version": record.versions.get("gx_fairness"),
        "was_repaired": was_repaired(record.repair),
        "audits": audits,
        "unused_checks": unused,
    }


def _notes(
    sample: Sample, tables: Sequence[Content], mask: Disclosure, has_total: bool
) -> Iterator[str]:
    """Where these tables differ from the check, or fall short of the rule."""
    settings = sample.settings
    if len(settings.protected_columns) != 2:
        yield (
            "The rule asks for sex, for race or ethnicity, and for the intersections of those two. "
            f"This check has {in_quotes(*settings.protected_columns)}, so its tables are not that "
            "set."
        )
    if sample.undecided:
        yield (
            f"Applicants without a value in {in_quotes(sample.decided_in)}, who are in no table "
            f"and no total: {mask.count(sample.undecided)}."
        )
    if not has_total:
        yield (
            "The number of applicants is masked. So no category has a share, and none is marked or "
            "excluded as under 2%."
        )
    if settings.count_column:
        yield f"A row stands for as many applicants as {in_quotes(settings.count_column)} says."
    if settings.weight_column:
        yield f"The weights in {in_quotes(settings.weight_column)} are not used."
    if settings.strata:
        yield (
            f"The check compares within each value of {in_quotes(*settings.strata)}. These tables "
            "add them all up, and so can show a gap that none of them has, or hide one."
        )
    if settings.min_subgroup_size > 1:
        yield "The check's min_subgroup_size leaves no category out of these tables."
    labels = (e for table in tables for row in table["categories"] for e in row["labels"].values())
    unsure = [str(e) for e in labels if DOUBTFUL_PLACEHOLDER.fullmatch(normalize(str(e)))]
    if unsure:
        yield f"Taken for a category, though it may mean unknown: {in_quotes(*sorted({*unsure}))}."


def _choices(excludes: bool, datasets: Sequence[Content]) -> Iterator[str]:
    yield (
        "The categories are the labels in the data. The auditor must confirm that they are those "
        "of the EEO-1 report: two of sex, and seven of race or ethnicity."
    )
    yield (
        "A category is unknown if its value is empty or a placeholder, such as “unknown” or "
        "“declined”. Someone with one unknown category still counts in the table of the other."
    )
    if any(audit["kind"] == "scoring" for each in datasets for audit in each["audits"]):
        yield (
            "The median is that of all applicants with a score, those of unknown category "
            "included. A score that equals the median is not above it."
        )
    yield "The 2% are of all applicants in the sample, those of unknown category included."
    yield (
        "Each category under 2% is left out of the impact ratios, and cannot set the highest rate."
        if excludes
        else "No category is left out of the impact ratios, as the auditor has given no reason to."
    )
    yield "An impact ratio is a rate divided by the highest in its table, both unrounded."
