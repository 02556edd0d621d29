"""The check that compares subgroups' rates under any measure."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from gx_fairness.checks import causes
from gx_fairness.checks.base import Check, Description, Finding, StratumTest, Verdict
from gx_fairness.checks.details import describe_data
from gx_fairness.checks.obstacles import (
    cannot_fail,
    comparison_obstacles,
    decided_outcome,
    fixed_rates,
    out_of_reach,
    refusal,
)
from gx_fairness.core.counts import Countable, Counts
from gx_fairness.core.notes import Note, note
from gx_fairness.measures.account import Account
from gx_fairness.measures.comparison import Comparison, Side
from gx_fairness.measures.filling import Doubts, worst_fillings
from gx_fairness.measures.panel import Panel, against_reference, panels_of
from gx_fairness.measures.pooling import CoarseGap
from gx_fairness.measures.rates.base import Measure
from gx_fairness.measures.rates.disparity import Combination
from gx_fairness.measures.rates.evidence import Evidence
from gx_fairness.measures.settings import Settings
from gx_fairness.measures.table import Pinned, Table
from gx_fairness.measures.validation import (
    MustBe,
    NotNegative,
    Ratio,
    Share,
    field_problems,
    misfits,
)
from gx_fairness.results.shapes import to_json_number


def outcome_problems(settings: Settings, needs_favorable: bool = True) -> Iterator[str]:
    if settings.outcome_column is None:
        yield "outcome_column is required."
    if needs_favorable and settings.favorable_outcome is None:
        yield "favorable_outcome is required: a guess could turn the result upside down."


def rate_obstacles(tables: Sequence[Table], panels: Sequence[Panel]) -> Iterator[Note]:
    for table in tables:
        yield from comparison_obstacles(table)
    for panel in panels:
        if len(empty := np.flatnonzero(panel.mass.sum(axis=1) <= 0)):
            who, among = map(panel.table.mention, panel.units[empty].tolist()), panel.rate.among
            # That a subgroup has no rows with one outcome tells which it has.
            code = "no_rate" if among else "no_weighted_rate"
            yield note(code, who, among=among, tells_outcome=bool(among))


@dataclass(frozen=True)
class RateCheck(Check):
    """With `column_aggregate`, each protected column is measured alone."""

    measure: Measure
    column_aggregate: Annotated[Combination, MustBe()] | None = None

    compares_rates = True

    def describe(self) -> Description:
        title, symbol = self.measure.describe()
        if self.column_aggregate is not None:
            title, symbol = title.replace("Intersectional", "Independent"), f"{symbol}_indep"
        if self.column_aggregate not in (None, "max"):
            title += f" ({self.column_aggregate} over columns)"
        return Description(title, symbol, self.measure.unit, self.measure.comparison)

    @property
    def higher_is_fairer(self) -> bool:
        return self.measure.higher_is_fairer

    @property
    def steers_repair(self) -> bool:
        """Predictions are never repaired: deleting rows would hide a model's mistakes.

        Nor is a range that names a quantile, which moves with the repair, or an inferred group.
        """
        return self.follows_new_weights and not self.settings.inferred

    @property
    def follows_new_weights(self) -> bool:
        """Weights that close one gap can open another, also between inferred groups."""
        return not (self.settings.judges_predictions or self.settings.awaits_quantile)

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        yield from field_problems(self.measure).values()
        needs_favorable = self.measure.needs_favorable and not self.settings.judges_each_class
        yield from outcome_problems(self.settings, needs_favorable)
        if self.settings.reference_group and self.column_aggregate in ("sum", "mean"):
            yield "reference_group needs column_aggregate 'max'. Or check each column by itself."
        if self.higher_is_fairer:
            yield from misfits(min_ratio=(self.threshold, Ratio))
        else:
            is_share = self.measure.is_at_most_one and self.column_aggregate != "sum"
            yield from misfits(threshold=(self.threshold, Share if is_share else NotNegative))

    def tables(self, counts: Counts, pinned: Pinned | None = None) -> list[Table]:
        each_table = [self.settings]
        if self.column_aggregate is not None:
            each_table = [self.settings.on([each]) for each in self.settings.protected_columns]
        return [Table(counts, own, self.measure.min_groups, pinned) for own in each_table]

    def comparisons(self, tables: Sequence[Table]) -> list[Comparison]:
        """One for each stratum and rate. The check holds if they all do."""
        if self.settings.reference_group is not None:
            return [e for table in tables for p in panels_of(table) for e in self._pairwise(p)]
        by_context: dict[object, list[Panel]] = {}
        for table in tables:
            for panel in panels_of(table):
                by_context.setdefault(panel.context, []).append(panel)
        return [
            Comparison(self.measure, self.threshold, panels, self.column_aggregate or "max")
            for panels in by_context.values()
        ]

    def _pairwise(self, panel: Panel) -> list[Comparison]:
        pairs, how = against_reference(panel), getattr(self.measure, "aggregate", "max")
        if how != "max":
            return [Comparison(self.measure, self.threshold, pairs, how)]
        return [Comparison(self.measure, self.threshold, [each]) for each in pairs]

    def obstacle(self, tables: Sequence[Table], comparisons: Sequence[Comparison]) -> Note | None:
        """Return the first reason why there can be no verdict."""

        def every() -> Iterator[Note]:
            panels = [panel for comparison in comparisons for panel in comparison.panels]
            yield from rate_obstacles(tables, panels)
            for panel in panels:
                yield from self.measure.obstacles(panel)
            if any(math.isnan(comparison.outcome[0]) for comparison in comparisons):
                yield note("not_a_number", title=self.describe().title)

        return next(every(), None)

    @staticmethod
    def worst(comparisons: Sequence[Comparison]) -> Comparison:
        return max(
            comparisons, key=lambda each: (not each.outcome[1], each.excess(each.outcome[0]))
        )

    def evidence(self, comparisons: Sequence[Comparison]) -> Evidence | None:
        if self.settings.confidence is None:
            return None
        return Evidence(comparisons, self.error_rate, self.pass_tail)

    def interval(self, comparisons: Sequence[Comparison]) -> tuple[float, float] | None:
        evidence = self.evidence(comparisons)
        return evidence.interval if evidence else None

    def decide(self, comparisons: Sequence[Comparison], evidence: Evidence | None) -> Verdict:
        holds = self.worst(comparisons).outcome[1]
        if evidence is None:
            return self.verdict(holds, None)
        is_asked = self.settings.on_inconclusive == "fail_if_significant"
        return self.verdict(holds, evidence.interval, is_asked and evidence.is_significant)

    def withstands(self, source: Countable, finding: Finding, doubts: Doubts) -> bool:
        tables = self.tables(source.count(self.grouping))
        for place, table in enumerate(tables):
            for filled in worst_fillings(table, doubts):
                comparisons = self.comparisons([*tables[:place], filled, *tables[place + 1 :]])
                if not self.succeeds(self.decide(comparisons, self.evidence(comparisons))):
                    return False
        return True

    @property
    def can_pool(self) -> bool:
        return self.measure.is_set_by_a_pair and self.column_aggregate in (None, "max")

    def gap_over_strata(self, source: Countable, is_pooled: StratumTest) -> CoarseGap | None:
        comparisons = [
            comparison
            for comparison in self.comparisons(self.tables(source.count(self.grouping)))
            if is_pooled(comparison.panels[0].stratum_labels)
        ]
        return Evidence(comparisons, self.error_rate, self.pass_tail).pooled(self.error_rate)

    def outcome(self, counts: Counts, **changes: Any) -> tuple[float, bool, Verdict] | None:
        """Under changed settings: the value, whether it holds, and the verdict, if there is one."""
        check = self.with_settings(**changes)
        tables = check.tables(counts)
        comparisons = check.comparisons(tables)
        if check.obstacle(tables, comparisons):
            return None
        value, holds = self.worst(comparisons).outcome
        return value, holds, check.decide(comparisons, check.evidence(comparisons))

    def _futility(self, counts: Counts, comparisons: Sequence[Comparison]) -> Note | None:
        """Return why the check could not have failed, if it could not."""
        panels = [panel for comparison in comparisons for panel in comparison.panels]
        if all(len(panel.units) < self.measure.min_groups for panel in panels):
            return None  # single_group asks for this pass
        if reason := fixed_rates(panels):
            return reason
        if self.worst(comparisons).outcome[1] and (reason := decided_outcome(panels)):
            # Such a rate says nothing, but where the decisions are alike it hides nothing either.
            decisions = self.outcome(counts, criterion="statistical_parity")
            if decisions is None or not self.succeeds(decisions[2]):
                return reason
        return out_of_reach(self, max(each.reach for each in comparisons), self.measure.prior)

    def _find(self, source: Countable, pinned: Pinned | None) -> Finding:
        counts = source.count(self.grouping)
        tables = self.tables(counts, pinned)
        finding = self._judge(counts, tables, pinned is not None)
        return replace(finding, accounts=list(map(Account.of, tables)))

    def _judge(self, counts: Counts, tables: Sequence[Table], is_repaired: bool) -> Finding:
        comparisons = self.comparisons(tables)
        details = describe_data(tables)
        if obstacle := self.obstacle(tables, comparisons):
            return refusal(obstacle, details)
        value, holds = self.worst(comparisons).outcome
        # Only an expected rate can be missed in earnest by data whose rates are all bound to agree.
        is_missed = not holds and self.measure.min_groups == 1
        if not (is_missed or is_repaired) and (reason := self._futility(counts, comparisons)):
            return cannot_fail(reason, value, details)
        evidence = self.evidence(comparisons)
        if evidence:
            details["interval"] = [to_json_number(bound) for bound in evidence.interval]
        if is_repaired:
            evidence = None
        verdict = self.decide(comparisons, evidence)
        measured = cause = self._measured_cause(comparisons)
        if evidence and verdict == "inconclusive" and holds:
            panel = self._panel_by_bound(evidence, max)[1]
            cause = causes.Cause(panel, self.measure.extremes(panel))
        elif evidence and verdict == "fail":
            if sure := self._sure_cause(evidence):
                cause = sure
            elif evidence.coarse_gap:
                details["coarse_gap"] = evidence.coarse_gap.stored
        if not cause.is_same(measured):
            details["value_pair"] = causes.worst_pair(measured.panel, measured.pair)
        self._explain(counts, cause, verdict, details)
        return Finding(verdict, value, details)

    def _measured_cause(self, comparisons: Sequence[Comparison]) -> causes.Cause:
        panel = self.worst(comparisons).worst_panel()
        return causes.Cause(panel, self.measure.extremes(panel))

    @staticmethod
    def _panel_by_bound(evidence: Evidence, side: Side) -> tuple[Comparison, Panel, float]:
        """Return the worst by the fairer (`min`) or the other (`max`) bound, and its excess."""
        pairs = zip(evidence.comparisons, evidence.bounds, strict=True)
        excesses = [side(map(comparison.excess, bounds)) for comparison, bounds in pairs]
        worst = evidence.comparisons[int(np.argmax(excesses))]
        panel = worst.panel_by_bound(evidence.comparison_error_rate, evidence.pass_tail, side)
        return worst, panel, max(excesses)

    def _sure_cause(self, evidence: Evidence) -> causes.Cause | None:
        """Return the two subgroups that fail the check, unless only pooled groups do."""
        worst, panel, excess = self._panel_by_bound(evidence, min)
        error_rate = worst.panel_error_rate(evidence.comparison_error_rate)
        if excess > 0:
            return causes.Cause(panel, self.measure.surest(panel, error_rate), error_rate)
        if self.settings.on_inconclusive == "fail_if_significant" and evidence.significant_pair:
            return causes.Cause(*evidence.significant_pair, error_rate)
        return None

    def _explain(
        self, counts: Counts, cause: causes.Cause, verdict: Verdict, details: dict[str, Any]
    ) -> None:
        """Add the figures that explain the verdict to `details`."""
        settings, panel = self.settings, cause.panel
        details["worst_pair"] = causes.worst_pair(panel, cause.pair)
        details["allowed_rates"] = self._allowed_rates(cause)
        if settings.confounders:
            pooled = self.outcome(counts, confounder_columns=None)
            details["pooled_value"] = to_json_number(pooled[0]) if pooled else None
        if verdict == "inconclusive":
            allowed = details["allowed_rates"]
            width = allowed[1] - allowed[0] if allowed else 1
            details["too_small_to_tell"] = causes.too_small_to_tell(details["subgroups"], 2 * width)
        if verdict != "fail":
            return
        if culprit := self.measure.culprit(panel, cause.error_rate):
            details["cause"] = culprit
        details["shortfall"] = None
        if "coarse_gap" not in details:  # or the widest pair may well be chance
            details["shortfall"] = causes.shortfall(self.measure, self.threshold, cause)
        details["sources"] = causes.sources(
            [] if self.in_segment else settings.protected_columns,  # it would double the cost
            lambda columns: self.outcome(counts, **vars(settings.on(columns))),
        )

    def _allowed_rates(self, cause: causes.Cause) -> list[float] | None:
        """The favorable rates that the threshold allows beside the better-off subgroup's."""
        if not (self.measure.has_exact_bands and cause.panel.has_favorable):
            return None
        band = self.measure.bands(self.threshold, 2)[0]
        if (is_reference := cause.panel.table.is_reference[cause.panel.units]).any():
            own = cause.panel.rates[is_reference, 0][0]
            return [float(band.bottom(own)), float(band.top(own))]
        rates = cause.panel.rates[[cause.pair.low, cause.pair.high], 0]
        high = rates.max() if band.lines else band.highest
        return [float(band.bottom(high)), float(high)]
