"""One check's result, as repairs, records, reports and the terminal share it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, TypeAdapter, model_validator

from gx_fairness.core.labels import fold, placed_name, subgroup_name
from gx_fairness.core.notes import Note
from gx_fairness.measures.comparison import excess
from gx_fairness.measures.settings import Settings, counted_as
from gx_fairness.results.kind import Kind, known_kinds
from gx_fairness.results.shapes import Details, Entry, Monitored, Moved, Number, TwoModels
from gx_fairness.results.titles import distinct_titles, judged, scope
from gx_fairness.results.upgrade import upgrade

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
# The verdicts of segments, the worst first.
STANDING = ("fail", "unmeasurable", "inconclusive", "pass")
# The key that a result of each family must have, once it has a verdict.
_FIGURES = {"presence": "lost", "shares": "shares", "drift": "vanished", "worse_off": "scan"}
_FIGURES |= {"value_drift": "vanished", "proxy": "proxies", "adjusted_gap": "adjusted"}
_SHAPE = TypeAdapter(tuple[Details, Number | None, list[Moved]])
_TWO_MODELS = TypeAdapter(TwoModels)


class Result(BaseModel):
    """What a check found. It is part of the run record, so fields can be added but never changed.

    Every kind of check gives this one class, and differs only in the keys of `details`. A segment
    is a result too, as if its rows had been checked alone.
    """

    model_config = ConfigDict(frozen=True, extra="allow")

    type: str
    success: bool
    verdict: Literal["pass", "fail", "inconclusive", "unmeasurable", "error"]
    observed_value: Any = None
    details: dict[str, Any]
    severity: Severity = "critical"
    is_fairness: bool = True
    description: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, given: Any) -> Any:
        return upgrade(given)

    @model_validator(mode="after")
    def _has_its_shape(self) -> "Result":
        if self.is_fairness and self.verdict != "error" and not self.masking:
            figures = _FIGURES.get(self.details.get("kind", "")) if self.has_verdict else None
            if figures and figures not in self.details:
                raise ValueError(f"the details lack {figures!r}")
            is_drift = self.details.get("kind") == "drift" and self.value is not None
            moved = [row for row in self.subgroups if row.get("compared")] if is_drift else []
            _SHAPE.validate_python((self.details, self.value, moved))
            for part in (self.segments or [self]) if self.family == "candidate" else ():
                if part.has_verdict:
                    _TWO_MODELS.validate_python(part.details)
        return self

    def __repr__(self) -> str:
        return f"{self.title} [{self.verdict}]. {self.summary}"

    def changed(self, **fields: Any) -> "Result":
        """Return a copy with other fields, which has forgotten what was derived from the old."""
        stored = {name: getattr(self, name) for name in Result.model_fields}
        return Result.model_construct(**stored | (self.model_extra or {}) | fields)

    @property
    def kind(self) -> Kind | None:
        """Return the kind of check, unless it is GX's own or its module is not imported."""
        return known_kinds().get(self.type)

    @property
    def family(self) -> str:
        """Return the name that kinds with the same figures share, such as `rates`."""
        return str(self.details.get("segment_kind") or self.details["kind"])

    @property
    def topic(self) -> str | None:
        if self.kind:
            return self.kind.topic
        return "gap" if self.is_fairness else None

    @property
    def value(self) -> Any:
        return self.observed_value

    @property
    def interval(self) -> Any:
        return self.details.get("interval")

    @property
    def limit(self) -> Any:
        return self.measure.get("threshold")

    @property
    def settings(self) -> Entry:
        """Return the settings, in today's words where an earlier release had others."""
        return {**self.details.get("settings", {}), **self.details.get("reworded_settings", {})}

    @property
    def condition(self) -> Entry | None:
        """Return the row condition as a tree, in the form that GX stores."""
        return self.details.get("condition")

    @property
    def exact_condition(self) -> Entry | None:
        """Return the condition, unless an upgrade has made it from text, which has no types."""
        return None if "is_condition_inferred" in self.details else self.condition

    @property
    def measure(self) -> Entry:
        return dict(self.details.get("measure", {}))

    @property
    def summary(self) -> str:
        return str(self.details.get("summary", ""))

    @property
    def notes(self) -> list[Note]:
        return list(self.details.get("notes", []))

    @property
    def masking(self) -> Entry:
        """Return what masking has withheld. It is empty unless the result was masked."""
        return dict(self.details.get("masking", {}))

    @property
    def counted(self) -> str:
        """Return what its sizes are numbers of: rows, or people."""
        return counted_as(self.settings)

    @property
    def inferred(self) -> str | None:
        """Return the protected column that is known only by its probabilities."""
        return Settings.pick(self.settings).inferred

    @property
    def judged(self) -> str:
        return judged(self.settings)

    @property
    def classes(self) -> list[Any] | None:
        """Return the classes whose chances are compared, if there is no favorable value."""
        return self.details.get(f"{self.judged}s", {}).get("classes") or None

    @property
    def title(self) -> str:
        """Return the check's `name`, or else its measure and what it looks at."""
        settings = self.settings
        if self.is_fairness and settings.get("name"):
            return str(settings["name"])
        kind = self.type.removeprefix("expect_").replace("_", " ").capitalize()
        measure = self.measure.get("title", kind)
        return ": ".join(filter(None, [measure, scope(settings, self.is_fairness)]))

    @property
    def has_verdict(self) -> bool:
        return self.verdict not in ("unmeasurable", "error")

    def binds(self, fail_on: str) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(fail_on)

    def is_within(self, value: Any) -> bool:
        return bool(excess(float(value), self.limit, self.measure["higher_is_fairer"]) <= 0)

    @property
    def name(self) -> str:
        """Return a segment's name, or nothing for a whole check."""
        return str(self.details.get("name", ""))

    @property
    def labels(self) -> dict[str, Any]:
        return dict(self.details.get("labels", {}))

    @property
    def too_small(self) -> bool:
        """Tell whether it is a segment that is unmeasurable for its size, and stops nothing."""
        return bool(self.details.get("too_small"))

    @property
    def is_stopping(self) -> bool:
        return not (self.success or self.too_small)

    @property
    def waiver(self) -> dict[str, Any] | None:
        """Return the waiver that covers all failures of the check, or of the segment."""
        return self.details.get("waived") if self.name else (self.model_extra or {}).get("waived")

    @cached_property
    def segments(self) -> list["Result"]:
        """Return the segment that set the verdict, and then the others from worst to best."""
        shared = {"kind": self.family, "measure": self.measure, "condition": self.condition}
        shared["settings"] = {**self.settings, "segment_by": None}
        return [
            self.changed(
                verdict=segment["verdict"],
                success=segment["success"],
                observed_value=segment["value"],
                details=segment | shared,
            )
            for segment in self.details.get("segments", [])
        ]

    @property
    def deciding(self) -> "Result | None":
        """Return the segment that set the verdict, if one did."""
        return self.segments[0] if "segment" in self.details else None

    @cached_property
    def subgroups(self) -> list[Entry]:
        """Return the subgroups with their counts. With segments, they are those of each segment."""
        if not self.segments:
            return list(self.details.get("subgroups", []))
        return [self.placed(part, entry) for part in self.segments for entry in part.subgroups]

    def placed(self, segment: "Result", entry: Entry) -> Entry:
        """Return a segment's subgroup, named as a unit of the whole data."""
        stratum = segment.labels | entry.get("stratum", {})
        name = subgroup_name(entry["labels"], entry["labels"].values())
        placed = {**entry, "stratum": stratum, "name": placed_name(name, stratum)}
        if entry.get("class_counts"):  # a segment may lack some of the classes
            classes = map(fold, segment.classes or [None])
            counts = dict(zip(classes, entry["class_counts"], strict=False))
            placed["class_counts"] = [counts.get(fold(name), 0) for name in self.classes or [None]]
        return placed

    @property
    def pair(self) -> list[Entry]:
        """Return the low and the high subgroup that set the verdict, if two do."""
        if self.segments:
            part = self.deciding
            return [self.placed(part, side) for side in part.pair] if part else []
        pair = self.details.get("worst_pair") if self.has_verdict else None
        return [pair["low"], pair["high"]] if pair else []

    @property
    def absent(self) -> list[Entry]:
        """Return the subgroups that were expected and have no rows, with their sizes of before."""
        within = [
            {**entry, "name": placed_name(entry["name"], part.labels)} if entry["labels"] else entry
            for part in self.segments
            for entry in part.absent
        ]
        return [*self.details.get("absent", []), *within]

    @property
    def has_counts(self) -> bool:
        """Tell whether `subgroups` are whole ones, from data that could be read."""
        settings = self.settings
        was_readable = self.has_verdict or self.needs_baseline or "vanished" in self.details
        is_whole = not settings.get("confounder_columns") and "column_aggregate" not in settings
        return was_readable and is_whole and bool(self.subgroups)

    @property
    def monitor(self) -> Monitored | None:
        """Return the monitor's evidence and alarms, if it follows this check."""
        monitor = self.details.get("monitor")
        return monitor if monitor and monitor["monitored"] else None

    @property
    def objection(self) -> Note | None:
        """Return why no pass could stand on these rows, were it not for the failure."""
        return self.details.get("objection")

    @property
    def needs_baseline(self) -> bool:
        return bool(self.details.get("needs_baseline"))


def titles(results: Sequence[Result]) -> list[str]:
    """Return a title for each result, with the settings that tell it from others of that title."""
    settings = ({**result.settings, "severity": result.severity} for result in results)
    return distinct_titles([result.title for result in results], settings)


def gate_status(results: Iterable[Result], fail_on: str) -> Literal["passed", "failed", "error"]:
    """Return the gate's status, which is `error` if a check that counts could not be judged."""
    binding = [result for result in results if result.binds(fail_on)]
    if not all(result.has_verdict for result in binding):
        return "error"
    return "passed" if all(result.success for result in binding) else "failed"
