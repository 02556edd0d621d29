"""Which subgroups of a record must be hidden, so that no small one can be worked out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from gx_fairness.findings.finding import Finding, findings_of, leading
from gx_fairness.measures.settings import Settings
from gx_fairness.privacy.audit.costs import Role
from gx_fairness.privacy.audit.suppression import audit
from gx_fairness.privacy.audit.tables import AFTER, BEFORE, TOTALS, Key, Table, table_of, whole_data
from gx_fairness.privacy.current_model import current_model_of
from gx_fairness.privacy.margins import has_margins
from gx_fairness.privacy.profile import profile_lists
from gx_fairness.privacy.tables import Disclosure, SubgroupList
from gx_fairness.results.record import RunRecord
from gx_fairness.results.result import Result
from gx_fairness.results.shapes import Entry

_LONG = 100
_CHANGES = {"undersample": ("removed",), "oversample": ("copy",)}


class RecordDisclosure(Disclosure):
    """`before` and `after` are the record's results on its input and on the repaired data.

    `further` are tables that the document prints besides the checks' and those `profiled`.
    Unless it `is_audited`, some table was beyond the audit, and is withheld whole.
    With `values_only`, no table will be printed, which makes the audit of long ones quick.
    """

    def __init__(
        self,
        record: RunRecord,
        below: int,
        further: Sequence[SubgroupList] = (),
        values_only: bool = False,
    ) -> None:
        self.below, self.before, self._record = below, record.results, record
        repair = record.repair or {}
        changed = repair.get("status") in ("repaired", "rejected")
        self._method = repair["method"] if changed else None
        self.after = [Result.model_validate(each) for each in repair.get("results", []) if changed]
        self._lists = {id(each): _split(each, False) for each in self.before}
        self._lists |= {id(each): _split(each, True) for each in self.after}
        twins = ((result, current_model_of(result)) for result in [*self.before, *self.after])
        self._current_models = [(result, twin) for result, twin in twins if twin]
        self._lists |= {id(twin): _split(twin, False) for _, twin in self._current_models}
        self.further = list(further)
        self.profiled = profile_lists(record)
        lists = (
            [own for each in self._lists.values() for own in each] + self.profiled + self.further
        )
        for own in lists if below > 1 else []:
            own.small = {e["name"] for e in own.entries if e["size"] - e.get("copies", 0) < below}
        self.repair_changes_small = False
        for old, new in zip(self.before, self.after, strict=False):
            for both in zip(self.lists(old), self.lists(new), strict=False):
                self._link(*both)
                if self._method == "reweigh" and new.details != old.details:
                    both[1].new_weights = repair["details"].get("weight_column")
        self.small_names = {name for own in lists for name in own.small}
        self.protected = {name for own in lists for name in own.columns}
        self.is_audited = True
        if below > 1:
            self._audit(sorted(self._tables(), key=lambda each: each[0].rank), values_only)
        for result, twin in self._current_models:  # one row has both models' figures
            for own, its in zip(self.lists(result), self.lists(twin), strict=False):
                own.hidden |= its.hidden
                own.may_show_pool &= own.hidden == its.hidden
        self.hides_others = any(own.hidden for own in lists)
        self.repair_changes_small |= not self.shows_totals
        for own in lists:
            own.may_show_pool &= not (own.after_repair and self.repair_changes_small)

    def _link(self, old: SubgroupList, new: SubgroupList) -> None:
        """A subgroup that a repair makes small is hidden before it too."""
        old.small |= new.small
        new.small |= {each["name"] for each in new.named(old.small)}  # copies do not unmask it
        sizes = {each["name"]: each["size"] for each in new.entries}
        if any(each["size"] != sizes.get(each["name"], 0) for each in old.named(old.small)):
            self.repair_changes_small = True

    def _tables(self) -> Iterator[tuple[SubgroupList, Table | None]]:
        for result, old in [
            *zip(self.before, self.before, strict=True),
            *zip(self.after, self.before, strict=False),
            *((twin, twin) for _, twin in self._current_models),
        ]:
            # Drift, and a failure that no repair may fix, stand as they were on the input.
            stands = result.topic == "drift" or not old.success
            is_new = result is not old and not (stands and result.details == old.details)
            phase = AFTER if is_new and self._method in _CHANGES else BEFORE
            is_of_a_model = self._method == "reweigh_for_model" and _counts(result) != _counts(old)
            # Weights give every subgroup the rate of its stratum.
            is_reweighed = is_new and self._method == "reweigh"
            tells_totals = is_reweighed or result.topic == "representation"
            lists = self.lists(result)
            found = (table_of(own, phase, "decisions" if is_of_a_model else "") for own in lists)
            tables = [replace(each, tells_totals=tells_totals) for each in found if each]
            # With weights, a rate is not one of rows.
            if tables and not (is_reweighed or Settings.pick(result.settings).is_weighted):
                tables = _with_pairs(result, lists, tables)
            yield from zip_longest(lists, tables)
        yield from ((own, table_of(own, BEFORE, "")) for own in self.profiled + self.further)

    def _audit(self, found: Sequence[tuple[SubgroupList, Table | None]], values_only: bool) -> None:
        findings = leading(findings_of(self.before, self._record.fail_on))
        # Numbers of rows and numbers of people do not add up together.
        for unit in dict.fromkeys(own.settings.get("count_column") for own, _ in found):
            pairs = [(own, t) for own, t in found if t and own.settings.get("count_column") == unit]
            small = frozenset(
                row.key
                for own, table in pairs
                for entry, row in zip(own.entries, table.rows, strict=True)
                if entry["name"] in own.small
            )
            if values_only:
                long = [table for own, table in pairs if own.small and len(table.rows) > _LONG]
                paired = {key for _, table in pairs for _, keys in table.pairs for key in keys}
                small |= {row.key for table in long for row in table.rows} - paired
            whole = (own.details for own, _ in pairs if not own.settings.get("row_condition"))
            totals = (each["rows"]["total"] for each in whole if "rows" in each)
            rows = next(totals, None if unit else self._record.data.rows)
            tables = *whole_data(rows), *(table for _, table in pairs)
            roles = frozenset(_roles(pairs, findings).items())
            result = audit(tables, small, roles, self.below, _CHANGES.get(self._method or "", ()))
            self.is_audited &= result.is_complete
            self.shows_totals &= TOTALS not in result.withheld
            for own, table in pairs:
                both = list(zip(own.entries, table.rows, strict=True))
                own.hidden = {entry["name"] for entry, row in both if row.key in result.withheld}
                own.in_open_margins = {
                    (entry["name"], column)
                    for entry, row in both
                    for column, key in zip(entry["labels"], row.margins, strict=False)
                    if key not in result.withheld
                }
                own.may_show_pool = table.pool not in result.withheld
                self.protected |= {view.column for view in table.dividing}
        if self.small_names or any(own.hidden for own, _ in found):
            for own in (own for own, table in found if not table):
                own.hidden = {entry["name"] for entry in own.entries}
                own.may_show_pool = self.is_audited = False

    def lists(self, result: Result) -> list[SubgroupList]:
        return self._lists[id(result)]

    def of(self, result: Result) -> Disclosure:
        return self.over(self.lists(result))


def _split(result: Result, after_repair: bool) -> list[SubgroupList]:
    split: dict[object, list[Entry]] = {}
    entries = result.subgroups
    # If no outcome could be read, every subgroup has size 0, which does not make it small.
    for entry in entries if any(each["size"] for each in entries) else []:
        split.setdefault((*entry["labels"], entry.get("among")), []).append(entry)
    details = result.details | {"settings": result.settings}
    return [
        SubgroupList(each, details, after_repair, has_margins=has_margins(result, each))
        for each in split.values()
    ]


def _roles(
    tables: Sequence[tuple[SubgroupList, Table]], findings: Sequence[Finding]
) -> dict[Key, Role]:
    """Return the rows and margins that lie in the subgroup or the reference of a finding."""
    sides = [
        {**finding.segment, **labels}.items()
        for finding in findings
        for labels in (finding.subgroup, finding.reference)
        if labels
    ]
    roles: dict[Key, Role] = {}
    for own, table in tables if sides else ():
        for entry, row in zip(own.entries, table.rows, strict=True):
            stratum, labels = entry.get("stratum", {}), entry["labels"]
            named = {row.key: {**stratum, **labels}}
            for column, key in zip(labels, row.margins, strict=False):
                named[key] = {**stratum, column: labels[column]}
            for key, terms in named.items():
                if terms.items() in sides:
                    roles[key] = Role.WHOLE
                elif any(side <= terms.items() for side in sides):
                    roles.setdefault(key, Role.PART)
    return roles


def _counts(result: Result) -> list[Any]:
    return [(each["favorable"], each.get("class_counts")) for each in result.subgroups]


def _with_pairs(
    result: Result, lists: Sequence[SubgroupList], tables: Sequence[Table]
) -> list[Table]:
    """A pair that is most extreme in one of a result's tables bounds the rates in all of them.

    A damaged record may name a pair that it does not list. Then no table can be audited.
    """
    if not any(part.pair and "rate" in part.pair[0] for part in result.segments or [result]):
        return list(tables)

    def place(entry: Entry, segment: Entry) -> Any:
        labels = {**segment, **entry.get("stratum", {}), **entry["labels"]}
        return frozenset(labels.items()), entry.get("among")

    rows = {
        place(entry, {}): row
        for own, table in zip(lists, tables, strict=True)
        for entry, row in zip(own.entries, table.rows, strict=True)
    }
    pairs = []
    for part in result.segments or [result]:
        for pair in filter(None, map(part.details.get, ("worst_pair", "value_pair"))):
            low, high = (rows.get(place(pair[side], part.labels)) for side in ("low", "high"))
            if not (low and high):
                return []
            pairs.append((low.labels[: tables[0].segments], (low.key, high.key)))
    return [replace(table, pairs=tuple(pairs)) for table in tables]
