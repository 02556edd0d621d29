"""The one path of a repair: choose its method, apply it, validate it and publish it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gx_fairness.core.errors import ConfigError, DataError, column_taken, require_columns
from gx_fairness.definitions.definition import count_column_of
from gx_fairness.definitions.item import Suite, evaluate
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.source import CHANGED, Output, RowSource, Source
from gx_fairness.repair.job import Job
from gx_fairness.repair.methods import METHODS, Repairer, RepairSettings
from gx_fairness.repair.result import Repair
from gx_fairness.results.result import Result, gate_status
from gx_fairness.storage.atomic import together


@dataclass(frozen=True)
class Delivery:
    """A repair of a source, and where it goes. With neither `table` nor `path`, nowhere."""

    source: RowSource
    suite: Suite
    settings: RepairSettings
    table: str | None = None
    path: str | None = None
    removed_keys_path: str | None = None
    repairer: Repairer | None = None

    def checked_output(self) -> Output | None:
        """Raises, before any work is done, if anything cannot or must not be written."""
        settings, columns = self.settings, self.source.schema()
        require_columns(settings.key_columns or (), columns)
        if settings.method.startswith("reweigh") and settings.weight_column in columns:
            raise column_taken(settings.weight_column)
        if self.removed_keys_path:
            if count_column_of(self.suite):
                raise ConfigError("With count_column no row is removed, so there are no such keys.")
            self.source.check_keys(settings.key_columns or (), self.removed_keys_path)
        if self.table is None and self.path is None:
            return None
        output = self.source.output_at(self.table, self.path)
        output.check()
        return output

    def run(self, results: Sequence[Result]) -> Repair:
        """Given the results on the source, publish the rows that pass, repaired or not."""
        settings, output = self.settings, self.checked_output()
        try:
            source = self.source.for_repair(settings.key_columns, output)
            job = Job(source, self.suite, settings.options, settings.method, results)
            repair = (self.repairer or METHODS[settings.method])(job, settings)
            if (rows := repair._source) is None:
                return repair
            if output is None:
                self._write_keys(rows)
                return repair
            rows = self._stored(repair, rows, source, output)
            with together(), output.publishing() as published:
                self._write_keys(rows)
            return replace(repair, output=output.name, _source=published.knowing_counts_of(rows))
        finally:
            if output is not None:
                output.discard()

    def run_with_waivers(self, results: Sequence[Result], has_waivers: bool) -> Repair:
        """Where every failure is waived, a repair that fails does not hold the data back."""
        repair, fail_on = self.run(results), self.settings.options.fail_on
        if repair.success or not has_waivers:
            return repair
        if any(e.binds(fail_on) and not (e.success or e.waiver) for e in results):
            return repair._remarking("A repair has to satisfy waived checks and segments too.")
        copy = replace(self, suite=[]).run([])
        repair = repair._remarking("As every failure is waived, the data was written unchanged.")
        return replace(repair, output=copy.output, _source=copy._source)

    def _stored(self, repair: Repair, rows: Source, source: Source, output: Output) -> Source:
        """The rows in the output's draft. A remote source stores what it derives by itself."""
        is_remote = not isinstance(source, LocalSource)
        stored = output.store(rows) if rows is source or not is_remote else rows
        # The input passed a moment ago, but others may write to it. The copy has to pass itself.
        if is_remote and repair.status == "not_needed":
            results = evaluate(stored, self.suite)
            if gate_status(results, self.settings.options.fail_on) != "passed":
                raise DataError(CHANGED)
        return stored

    def _write_keys(self, rows: Source) -> None:
        if path := self.removed_keys_path:
            self.source.write_removed_keys(rows, self.settings.key_columns or (), path)
