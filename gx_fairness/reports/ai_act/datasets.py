"""The content for one data set: its latest record in full."""

from collections.abc import Iterator, Sequence
from typing import Any

from gx_fairness.core.errors import listing
from gx_fairness.core.labels import bin_labels
from gx_fairness.core.text import clip
from gx_fairness.reports.ai_act.checks import LEFT_OUT, checks_of
from gx_fairness.reports.ai_act.repairs import repair_of
from gx_fairness.reports.profile import profile_of
from gx_fairness.reports.records import in_quotes, which_run
from gx_fairness.reports.template import Content
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import Result
from gx_fairness.views.sentences import too_small_to_tell
from gx_fairness.views.words import Voice, names


def dataset_of(record: RunRecord) -> Content:
    """Return the content for a record that has been masked."""
    profile = profile_of(record.profile)
    checks, tables, others = checks_of(record)
    counted = [result for result in record.results if result.masking.get("tables")]
    judged = [table for table in tables if "margin_of" not in table]
    blanks = _distinct(_blanks(counted, judged))
    profiled = profile["findings"] if record.profile else []
    data = record.data
    return {
        "name": record.dataset,
        **which_run(record),
        "role": record.role,
        "tags": record.tags,
        "late_failures": [period.to_dict() for period in record.late_failures],
        "status": record.status,
        "fail_on": record.fail_on,
        "error": record.error,
        "source": data.source,
        "rows": data.rows,
        "columns": data.columns,
        "data_fingerprint": data.fingerprint,
        "suite": {"name": record.suite.name, "fingerprint": record.suite.fingerprint},
        "versions": record.versions,
        "is_masked": record.masking["is_active"],
        "outcomes": _distinct(_outcomes(counted)),
        "preparation": _distinct(_preparation(counted)),
        "gaps": [*profiled, *_distinct(_gaps(record, counted, judged)), *blanks],
        "blanks": blanks,
        "profile": profile,
        "checks": checks,
        "tables": tables,
        "other_checks": others,
        "repair": record.repair and repair_of(record.repair, record.results),
        "explanation": record.explanation,
        "evaluation": record.evaluation,
    }


def preparation_of(dataset: Content) -> list[str]:
    """With the checks' row conditions, which format 1 does not list under `preparation`."""
    conditions = dict.fromkeys(each["row_condition"] for each in dataset["tables"])
    narrowed = [f"A check read only the rows where {clip(e, 200)}." for e in conditions if e]
    return [*narrowed, *dataset["preparation"]]


def _distinct(sentences: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(sentences))


def _outcomes(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        for what in dict.fromkeys(["outcome", result.judged]):
            if favorable := result.details.get(f"{what}s", {}).get("favorable"):
                column = result.settings.get(f"{what}_column")
                place = f"{in_quotes(*favorable)} in the column {in_quotes(column)}"
                own = Voice.of(result).own("favorable", what)
                yield f"The favorable {what} is {f'{own} ({place})' if own else place}."


def _preparation(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        details, settings = result.details, result.settings
        for column, given in (settings.get("bins") or {}).items():
            yield from _binning(column, given)
        for merge in details["merged_labels"]:
            spellings, label = in_quotes(*merge["spellings"]), in_quotes(merge["label"])
            yield f"In {in_quotes(merge['column'])}, {spellings} were read as {label}."
        if column := result.inferred:
            shares = settings["protected_probabilities"][column].values()
            yield (
                f"The data does not hold {in_quotes(column)}. Its groups were inferred from the "
                f"probabilities in {in_quotes(*shares)}, so their figures are estimates."
            )
        if column := settings.get("person_column"):
            yield f"Rows with the same {in_quotes(column)} were counted as one person."
        if column := settings.get("weight_column"):
            yield f"Rows were weighted by {in_quotes(column)}."
        for reason, rows in details["rows"]["left_out"].items():
            why, count = LEFT_OUT.get(reason, reason), rows or "number masked"
            yield f"{result.counted.capitalize()} left out of a check, {why}: {count}."


def _binning(column: str, given: Any) -> Iterator[str]:
    if not isinstance(given, dict):
        yield f"{in_quotes(column)} was grouped into {listing(bin_labels(given))}."
        return
    for name, members in given.items():
        yield f"In {in_quotes(column)}, {in_quotes(*members)} were pooled as {in_quotes(name)}."


def _gaps(record: RunRecord, results: Sequence[Result], tables: Sequence[Content]) -> Iterator[str]:
    if small := max((t["masked"]["small_subgroups"] for t in tables if t["masked"]), default=0):
        subject = "1 subgroup has" if small == 1 else f"{small:,} subgroups have"
        below = record.masking["below"]
        size = f"fewer than {below} {tables[0]['counts']}"
        if any("inferred" in table for table in tables):
            size = f"an effective size under {below}"
        yield f"{subject} {size}, which is too few to show. This report masks such subgroups."
    if not record.masking["is_audited"]:
        yield "A table is masked whole, as it could not be proved to give no small subgroup back."
    for table in tables:
        rows = table["subgroups"]
        if skipped := [row["name"] for row in rows if not row["compared"]]:
            yield f"Not compared: {names(skipped)}."
        if pure := [row["name"] for row in rows if row["rate"] in (0, 1) and not table["among"]]:
            yield f"With one {table['rate_of']} only: {names(pure)}."
    for result in results:
        if result.absent:
            yield f"Expected but absent: {names(entry['name'] for entry in result.absent)}."
        yield from too_small_to_tell(result)
        for alike in result.details["similar_labels"]:
            yield f"Alike, but counted as different labels: {in_quotes(*alike['labels'])}."


def _blanks(results: Sequence[Result], tables: Sequence[Content]) -> Iterator[str]:
    for table in tables:
        if unknown := [row["name"] for row in table["subgroups"] if None in row["labels"].values()]:
            yield f"With a protected value missing: {names(unknown)}."
    for result in results:
        for what in "outcome", "prediction":
            if rows := result.details["rows"]["left_out"].get(f"missing_{what}"):
                yield f"{result.counted.capitalize()} without the {what}: {rows}."
