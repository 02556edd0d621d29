"""What all methods of repair share: whether to start, and whether the result stands."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from gx_fairness.checks.base import Check, Finding
from gx_fairness.core.counts import Counts, Grouping, Key
from gx_fairness.core.errors import ConfigError, listing
from gx_fairness.definitions.definition import Definition
from gx_fairness.definitions.item import Suite, evaluate
from gx_fairness.definitions.scan import Scan
from gx_fairness.engines.source import RowSource, Source
from gx_fairness.measures.table import Pinned
from gx_fairness.repair.result import Repair, Status
from gx_fairness.results.result import Result, gate_status, titles
from gx_fairness.solvers.formulation import RepairConstraint
from gx_fairness.solvers.options import RepairOptions


class Job:
    """One repair of one source. `before` has the suite's results on that source."""

    def __init__(
        self,
        source: RowSource,
        suite: Suite,
        options: RepairOptions,
        method: str,
        before: Sequence[Result] | None = None,
    ) -> None:
        self.source, self.suite = source, suite
        self.options, self.method = options, method
        self.adds_copies = method == "oversample"
        self.before = evaluate(source, suite) if before is None else before
        self.titles = titles(self.before)
        self.fairness = {
            index: item for index, item in enumerate(suite) if isinstance(item, Definition)
        }
        self.checks = {index: definition.check for index, definition in self.fairness.items()}
        binding = [index for index, each in enumerate(self.before) if each.binds(options.fail_on)]
        self.failing = [index for index in binding if not self.before[index].success]
        self.bound = [i for i in binding if i in self.checks and self.checks[i].steers_repair]

    @cached_property
    def counts(self) -> Counts:
        """One table that is fine enough for every check that the repair must satisfy."""
        groupings = [self.checks[index].grouping for index in self.bound]
        keys = [key for each in groupings for key in each.keys]
        sums = [aggregate for each in groupings for aggregate in each.aggregates]
        conditions = filter(None, (self.fairness[index].condition for index in self.bound))
        return self.source.count(Grouping.of([*keys, *map(Key.meeting, conditions)], sums))

    @cached_property
    def size(self) -> int:
        """The rows of the source or, with a count column, the people that they stand for."""
        for index, check in self.checks.items():
            if (column := check.settings.count_column) and self.before[index].has_verdict:
                return self.source.count(Grouping.of([Key(column, "count")])).total
        return self.source.row_count()

    @cached_property
    def demands(self) -> list[RepairConstraint]:
        references = (self.checks[index].settings.reference_group for index in self.bound)
        if self.options.preserve == "none" and any(references):
            raise ConfigError(
                "With reference_group, a repair keeps every subgroup, so preserve cannot be 'none'."
            )
        return [
            RepairConstraint(
                self.checks[index],
                self.counts.where(self.fairness[index].condition),
                title=self.titles[index] if len(self.bound) > 1 else None,
            )
            for index in self.bound
        ]

    def outcome(self, status: Status, *remarks: str, **fields: Any) -> Repair:
        settings = asdict(self.options)
        if not self.adds_copies:
            del settings["max_copies"]
        details = {"settings": settings, **fields.pop("details", {})}
        fields |= {"details": details, "_before": self.before}
        return Repair(status, self.method, self.size, **fields)._remarking(*remarks)

    def refusal(self) -> Repair | None:
        """The outcome, if there is nothing to search for."""
        if not self.failing:
            whole = {"rows_kept": self.size, "upper_bound": self.size, "optimal": True}
            repair = self.outcome(
                "not_needed", results=list(self.before), _source=self.source, **whole
            )
            if minor := [t for t, e in zip(self.titles, self.before, strict=True) if not e.success]:
                names = listing(minor, separator="; ")
                return repair._remarking(
                    f"Failed below the severity that starts a repair: {names}."
                )
            return repair
        if any(check.settings.person_column for check in self.checks.values()):
            return self.outcome(
                "skipped",
                "No repair was tried, as with person_column it would change parts of people. "
                "Repair a table that has one row for each person.",
            )
        if len({self.checks[index].settings.count_column for index in self.bound}) > 1:
            raise ConfigError("To repair, all fairness expectations need the same count_column.")
        if unjudged := self.unjudged(self.failing):
            return unjudged
        lost = [i for i in self.failing if i in self.checks and self.checks[i].beyond_repair]
        if not set(self.failing) & set(self.bound) - set(lost):
            return self.outcome("skipped", f"No repair was tried. {self._unfixable()}")
        if lost:
            why = str(self.checks[lost[0]].beyond_repair)
            return self.outcome("infeasible", why, details={"obstacle": lost[0]})
        return None

    def unjudged(self, places: Sequence[int]) -> Repair | None:
        """Return the outcome, if the check at one of these places has no verdict."""
        for index in places:
            if not self.before[index].has_verdict:
                why = "No repair was tried, as a check could not be judged."
                return self.outcome("skipped", why, details={"obstacle": index})
        return None

    def _unfixable(self) -> str:
        names = listing((self.titles[index] for index in self.failing), separator="; ")
        if not any(index in self.checks for index in self.failing):
            return f"What failed is not about fairness: {names}."
        if any(self.checks[i].settings.inferred for i in self.failing if i in self.checks):
            return (
                f"What failed cannot be repaired: {names}. With protected_probabilities, no row "
                "is known to be of a group."
            )
        if any(self.checks[i].settings.awaits_quantile for i in self.failing if i in self.checks):
            return (
                f"What failed cannot be repaired: {names}. A quantile or median would move with "
                "the repair, so give the range as a number."
            )
        return (
            f"What failed cannot be repaired: {names}. Changing the data would only hide drift, "
            "a gap in amounts or a model's mistakes, and cannot bring a subgroup back."
        )

    def nothing_to_change(self) -> Repair:
        return self.outcome(
            "skipped",
            "No repair was made. The measured values meet their thresholds and only the evidence "
            "is too thin, which takes more rows, not fewer.",
        )

    def others_on(self, new: Source) -> dict[int, Result]:
        """By their place, the results of the expectations that are not about fairness."""
        others = [index for index in range(len(self.before)) if index not in self.checks]
        found = evaluate(new, [self.suite[index] for index in others])
        return dict(zip(others, found, strict=True))

    def verify(
        self,
        new: Source,
        demands: Sequence[RepairConstraint],
        adapt: Callable[[Check], Check] = lambda check: check,
    ) -> tuple[list[Result], list[str]]:
        """The whole suite on the new data, and notes on what a fresh run would say otherwise."""
        results, notes = self.others_on(new), []
        if self.adds_copies:  # they must not make up a row count, or thin out a share of bad rows
            results |= {i: self.before[i] for i in results if not self.before[i].success}
        is_strict = self.options.keep_measurable or self.adds_copies
        exempt = {index: each.exempt for index, each in zip(self.bound, demands, strict=True)}
        for index, definition in self.fairness.items():
            check, before = self.checks[index], self.before[index]
            repairable = check.steers_repair
            # A failure that no repair may fix stands.
            if not check.is_judged_after_repair or not (
                before.has_verdict and (repairable or before.success)
            ):
                results[index] = before
                continue
            check = adapt(check) if check.follows_new_weights else check
            rows = definition.scan(new)
            pinned = Pinned(definition.counts_in(self.source), exempt.get(index, frozenset()))
            finding = check.assess(rows, pinned if repairable else None)
            if check.follows_new_weights and not repairable:
                finding = _broken(check, rows, before, finding) or finding
            may_differ = check.settings.min_subgroup_size > 1 or check.settings.confidence
            if index in exempt and (may_differ or is_strict) and finding.success:
                fresh = check.assess(rows)
                if fresh.verdict == "fail" or (is_strict and not fresh.success):
                    finding = fresh
                elif not fresh.success:
                    notes.append(
                        f"A fresh check of the output is {fresh.verdict}: {self.titles[index]}."
                    )
                    notes.append("Set keep_measurable to accept only an output that passes it.")
            results[index] = definition.result_of(finding)
        return [results[index] for index in range(len(self.before))], notes

    def conclude(self, new: Source, repair: Repair) -> Repair:
        """`repair`, if its results pass; else its rejection."""
        if gate_status(repair.results, self.options.fail_on) == "passed":
            return replace(repair, _source=new)
        with_interval = (each for each in repair.results if each.interval)
        if any(each.verdict == "inconclusive" and not each.success for each in with_interval):
            repair = repair._remarking("A margin leaves room for the interval.")
        return replace(repair, status="rejected", rows_kept=None, optimal=False)


def _broken(check: Check, rows: Scan, before: Result, after: Finding) -> Finding | None:
    """The failure, if a repair moved a gap past its limit. No interval excuses that."""
    if not (after.verdict == "inconclusive" and after.success):
        return None
    measured = check.without_confidence().assess(rows)
    was_within = float(before.observed_value) <= check.threshold
    return measured if was_within and measured.verdict == "fail" else None
