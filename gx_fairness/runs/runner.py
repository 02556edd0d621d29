"""One run of one data set: judge it, and repair it if asked."""

import datetime as dt
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gx_fairness.config.addresses import for_spark
from gx_fairness.config.model import Data, Remediate
from gx_fairness.config.project import Project
from gx_fairness.config.suite import required_columns
from gx_fairness.config.windows import today
from gx_fairness.core.errors import ConfigError, DataError, FairnessError, listing
from gx_fairness.core.periods import Period
from gx_fairness.core.secrets import name_of
from gx_fairness.definitions.definition import definitions_in
from gx_fairness.definitions.item import Item, Suite, evaluate, suite_facts
from gx_fairness.engines.choice import is_spark, source_of_frame
from gx_fairness.engines.frames.file import FileSource
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.frames.stream import StreamSource
from gx_fairness.engines.source import RowSource, Source
from gx_fairness.history.monitor.monitor import Monitor, RepeatedRowsError
from gx_fairness.history.profile import proves_header, take_profile
from gx_fairness.history.records.ledger import Ledgers
from gx_fairness.history.records.series import Series
from gx_fairness.history.rules import Rules
from gx_fairness.repair.delivery import Delivery
from gx_fairness.repair.fingerprint import counts_fingerprint, with_fingerprint
from gx_fairness.reports import declarations
from gx_fairness.reports.catalog import ALL_TOPICS, template_named
from gx_fairness.results.record import DataFacts, SuiteFacts
from gx_fairness.results.result import Result
from gx_fairness.runs import revisits, training
from gx_fairness.runs.baselines import with_baseline, with_reason_for_none
from gx_fairness.runs.explanation import explain, focus_of
from gx_fairness.runs.profiles import LaterProfile, with_types
from gx_fairness.runs.result import Run, explain_failure
from gx_fairness.runs.rows import Rows, open_rows
from gx_fairness.runs.sources import files_of, source_name, without_secrets
from gx_fairness.storage.files import fingerprint
from gx_fairness.storage.locations import as_text
from gx_fairness.storage.permissions import made_from


@dataclass(frozen=True)
class Request:
    """What the caller asks beyond the config. `data` takes the place of the config's."""

    data: RowSource | str | Path | None = None
    fail_on: str | None = None
    repairs: bool = False
    as_of: dt.date | None = None
    file_options: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    # The history folders as this command found them, so that each is listed once.
    ledgers: Ledgers = field(default_factory=Ledgers)

    def data_of(self, project: Project) -> Data | None:
        """The project's `data` section, as this request changes it."""
        if isinstance(self.data, RowSource):
            return project.config.data
        data = project.data(self.data)
        if self.file_options and not (data and data.path):
            raise ConfigError("--format and --columns are for data in files.")
        return data and data.model_copy(update=self.file_options)


class Runner:
    """Runs one data set, once or period by period. A failure becomes the error of its run."""

    def __init__(self, project: Project, request: Request) -> None:
        self.project, self.config, self.request = project, project.config, request
        self.given = request.data if isinstance(request.data, RowSource) else None
        self.data = request.data_of(project)
        self._refusal = self._refusal_of_repair() if request.repairs else None
        self.remediate = self.config.remediate if request.repairs and not self._refusal else None
        self._files: Sequence[Path] = ()

    @cached_property
    def inputs(self) -> list[Path]:
        """The local files whose rows or counts the run reads."""
        folder = self.project.folder()
        baselines = filter(None, (entry.baseline for entry in self.project.entries))
        return [*files_of(self.data, folder), *files_of(self.config.baseline, folder), *baselines]

    def run(self, obstacle: str | None = None) -> Run:
        """With an obstacle, that is the run's error."""
        window = self.config.window
        day = self.request.as_of or today(window)
        run = self.begin(window.before(day) if window else None, day)
        if window and run.period and run.period.end > today(window) - window.delay:
            run.warnings.append(f"The period {run.period} is not over yet.")
        if self._refusal and self.config.remediate:
            run.warnings.append(self._refusal)
        run.error = run.error or obstacle
        if run.error is None:
            # The history is read first, so that no run replaces one that saw later rows.
            earlier = self._earlier_periods(run.period)
            span = self._span_to_read(run.period, earlier)
            with self.catching(run), self.opened(span) as rows, made_from(self.inputs):
                self._judge_and_repair(run, rows, self._revisit(run, rows, earlier, day), day)
        return run

    @property
    def series(self) -> Series:
        return self.request.ledgers.at(self.project.history()).of(self.project.name)

    def _earlier_periods(self, period: Period | None) -> list[Period]:
        window = self.config.window
        with suppress(FairnessError):  # the monitor, or saving the record, will say what is wrong
            series = self.series
            if period and window and window.period:
                return revisits.periods_before(series, period, window.revisit)
        return []

    def _span_to_read(self, period: Period | None, earlier: Sequence[Period]) -> Period | None:
        """Return the days that the run needs rows of, or None if it needs every row."""
        # Removed keys without key_columns are positions among all the rows.
        needs_all = self.remediate and self.remediate.removed_keys and not self.config.key_columns
        if period is None or needs_all:
            return None
        return Period(min(each.start for each in (period, *earlier)), period.end)

    def _revisit(self, run: Run, rows: Rows, earlier: Sequence[Period], day: dt.date) -> Source:
        """Count the earlier periods again, and return the rows of the run's own."""
        if not (earlier and run.period):
            return rows.view(run.period)
        sources = revisits.in_one_scan(rows, [*earlier, run.period])
        for period in earlier:
            if late := revisits.revisit(self, run, period, sources[period], day):
                run._late.append(late)
        return rows.view(run.period) if self.remediate else sources[run.period]

    def begin(self, period: Period | None, day: dt.date) -> Run:
        fail_on = self.request.fail_on or self.project.fail_on
        waivers = [each.stored(day) for each in self.config.waivers]
        run = Run(self.project.name, fail_on, period=period, _config=self.config, _waivers=waivers)
        run._inputs, run.tags = self.inputs, {**self.config.tags, **self.request.tags}
        with self.catching(run):
            if self.given:
                run.data = DataFacts(source=type(self.given.data).__name__)
            elif self.data:
                run.data = DataFacts(source=source_name(self.data, self.project.folder()))
        return run

    @contextmanager
    def catching(self, run: Run) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            run._is_refused = isinstance(error, RepeatedRowsError)
            run.error = self._word(run, error)

    @contextmanager
    def opened(self, period: Period | None = None) -> Iterator[Rows]:
        project, config = self.project, self.config
        if project.mistake:
            raise ConfigError(project.mistake)
        if self.given is None and self.data is None:
            raise ConfigError(f"{project.title} names no `data`. Add it, or pass --data.")
        needs = required_columns(project.suite, config.key_columns)
        needs = replace(needs, columns=None) if config.explain else needs
        folder = project.folder()
        with open_rows(self.given, self.data, folder, needs, config.window, period) as rows:
            self._files = rows.files
            yield rows

    def judge(self, run: Run, source: Source, day: dt.date, is_profiled: bool = True) -> None:
        project, config = self.project, self.config
        run.suite = self.suite_facts
        results = evaluate(source, self.suite, partial(self._word, run))
        for result in results:
            # No waiver or severity may let this through.
            if result.details.get("reason", {}).get("code") == "table_of_counts":
                raise DataError(result.summary)
        if (run.period or config.on_empty == "skip") and self._is_empty(run, source):
            return
        with suppress(FairnessError):  # a table that has gone shows in the results
            run.data = self._facts(run, source, results)
        monitor = Monitor(config.monitor, self.series) if config.monitor else None
        rules = Rules(self.suite, monitor, config.waivers, day, config.mask_below)
        explained = map(partial(with_reason_for_none, project=project), project.suite, results)
        judged = rules.applied(list(explained), lambda: source, run.period, run.data.fingerprint)
        run.results, run._monitor = judged.results, judged.monitor
        run.warnings += judged.warnings
        if self._wants_profile and is_profiled:
            run._profile = self._profile(lambda: take_profile(source, run.results))
            run.data = with_types(run.data, run._profile)
            if error := run._profile.get("error"):
                run.warnings.append(f"The columns could not be profiled for the report. {error}")
        else:
            again = partial(self._profile_again, run.period, run.data, results)
            run._later_profile = LaterProfile(partial(self._profile, again))

    @property
    def _wants_profile(self) -> bool:
        """Also where the report is left to be made from the record."""
        report, is_kept = self.config.report, self.request.repairs or self.config.history
        return bool(report and is_kept and template_named(report.template).shows_profile)

    def _profile(self, take: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What only the report reads must not change the verdict."""
        try:
            return take()
        except Exception as error:
            return {"error": self._without_secrets(explain_failure(error).public)}

    def _profile_again(
        self, period: Period | None, facts: DataFacts, results: Sequence[Result]
    ) -> dict[str, Any]:
        rows = source_of_frame(self.given.data) if self.given else self.request.data
        anew = Runner(self.project, replace(self.request, data=rows))
        with anew.opened(period) as opened:
            source = opened.view(period)
            now = anew._facts(Run(period=period), source, results)
            if (now.rows, now.fingerprint) != (facts.rows, facts.fingerprint):
                raise DataError("The data has changed since it was checked.")
            return take_profile(source, results) | {"is_later": True}

    @cached_property
    def suite(self) -> list[Item]:
        return [with_baseline(entry, self.project) for entry in self.project.entries]

    @cached_property
    def suite_facts(self) -> SuiteFacts:
        stored = self.config.suite
        return suite_facts(stored.stem if stored else self.project.name, self.suite)

    def _is_empty(self, run: Run, source: Source) -> bool:
        """Some of GX's own expectations pass on no rows, so the results cannot tell."""
        if source.row_count():
            return False
        run.data = DataFacts(source=run.data.source, rows=0)
        where = f" in the period {run.period}" if run.period else ""
        finding = " ".join([f"{run.data.source} has no rows{where}.", *source.remarks])
        if self.config.on_empty != "skip":
            raise DataError(f"{finding} If that is to be expected, set `on_empty: skip`.")
        run.skipped = True
        run.warnings.append(finding)
        return True

    def _judge_and_repair(self, run: Run, rows: Rows, source: Source, day: dt.date) -> None:
        remediate = self.remediate
        delivery = remediate and self._delivery(source, rows.joined, remediate, run.fail_on)
        if delivery:
            delivery.checked_output()
        self.judge(run, source, day)
        self._explain(run, rows, source)
        if run.input_status in ("error", "skipped"):
            return
        if remediate and delivery:
            if remediate.pick == "boundary" and run.input_status == "failed":
                training.order_by_boundary(source, self.suite, self.config)
            has_waivers = any(waiver["active"] for waiver in run._waivers)
            delivery = replace(delivery, suite=self.suite)
            run.repair = delivery.run_with_waivers(run.results, has_waivers)
            if rows.joined and run._is_repaired and run.repair.method != "undersample":
                run.warnings.append(
                    "The output has no joined column, but what the repair added to it depends on "
                    f"{listing(map(repr, rows.joined))} and can give that away. Guard it alike."
                )
            if self.config.history or self.config.report:
                run.repair = with_fingerprint(run.repair, remediate.manifested, self.suite)
            if rows.joined and isinstance(kept := run.repair._source, LocalSource):
                run.repair = replace(run.repair, _source=kept.without(rows.joined))
            if isinstance(kept := run.repair._source, StreamSource):
                kept.file.is_needed_later = True  # for `repair.data`
            if run.repair.output:
                run._wrote("output", remediate.output or run.repair.output)
            if run.repair.output and remediate.output:
                run.repair = replace(run.repair, output=name_of(remediate.output))
        if self.request.repairs and self.config.evaluate and not self._refusal:
            run.evaluation = training.evaluate_models(source, self.suite, self.config, run.fail_on)

    def _refusal_of_repair(self) -> str | None:
        """Return why this data must not be changed, by the config's role or by the declarations."""
        config = self.config
        if not config.may_change_data:
            return f"Data with the role {config.role} is never repaired."
        path = config.report and config.report.declarations
        if not (path and (config.remediate or config.evaluate)):
            return None
        try:
            return declarations.refusal_of_repair(path, ALL_TOPICS, self.project.name)
        except (FairnessError, OSError) as error:
            return f"Nothing is repaired until the declarations say what the data is for. {error}"

    def _explain(self, run: Run, rows: Rows, source: Source) -> None:
        wanted = self.config.explain
        if not wanted or run.skipped or (wanted.when == "failure" and run.input_status == "passed"):
            return
        focus = focus_of(self.suite, run.results, run.period)
        span, word = focus.span if focus else run.period, partial(self._word, run)
        # An alarm may reach back into partitions that the run has not read.
        with nullcontext(rows) if span == run.period else self.opened(span) as spanned:
            if span:  # a source that shares its scan with other periods has no rows to train on
                source = spanned.view(span)
            run.explanation = explain(source, self.suite, focus, self.config, word)

    def _delivery(
        self, source: Source, joined: Sequence[str], remediate: Remediate, fail_on: str
    ) -> Delivery:
        assert isinstance(source, RowSource)
        suite, is_local = self.project.suite, isinstance(source, LocalSource)
        address = for_spark if not is_local and is_spark(source.data) else as_text
        path, keys = (address(e) if e else None for e in (remediate.output, remediate.removed_keys))
        if path is None and is_local:
            raise ConfigError("A file is repaired into a file: set remediate.output.")
        written = [*(remediate.key_columns or ())]
        written += filter(None, (item.settings.count_column for item in definitions_in(suite)))
        if both := [name for name in joined if name in written]:
            raise ConfigError(
                f"Joined columns are never written, so {listing(map(repr, both))} cannot be "
                "among key_columns, or be the count_column of a repair."
            )
        _refuse_revealing(joined, suite, remediate)
        settings, table = remediate.settings(fail_on), remediate.output_table
        delivery = Delivery(source, suite, settings, table, path, keys)
        if remediate.method == "reweigh_for_model":
            return replace(delivery, repairer=training.model_reweigher(self.config))
        return delivery

    def _without_secrets(self, text: str) -> str:
        return without_secrets(text, self.data, self.project.folder())

    def _word(self, run: Run, error: Exception) -> str:
        return run._word(explain_failure(error).reworded(self._without_secrets))

    def _facts(self, run: Run, source: Source, results: Sequence[Result]) -> DataFacts:
        columns = source.file.schema() if isinstance(source, FileSource) else source.schema()
        of_files = None if run.period else self._fingerprint  # which changes with other periods
        return DataFacts(
            source=run.data.source,
            rows=source.row_count(),
            columns=columns if proves_header(results) else {},
            fingerprint=of_files or counts_fingerprint(source, self.suite, results),
            version=source.file.version if isinstance(source, StreamSource) else None,
        )

    @cached_property
    def _fingerprint(self) -> str | None:
        is_kept = self.config.history or (self.request.repairs and self.config.report)
        return fingerprint(self._files) if self._files and is_kept else None


def _refuse_revealing(joined: Sequence[str], suite: Suite, remediate: Remediate) -> None:
    """Raise if what a repair writes tells a joined protected column, unless that is accepted."""
    telling = "copies" if remediate.method == "oversample" else "weights"
    if remediate.method == "undersample":
        if not remediate.removed_keys:
            return
        telling = "removed keys"
    protected = {
        name for check in definitions_in(suite) for name in check.settings.protected_columns
    }
    revealed = [name for name in joined if name in protected]
    if refused := [name for name in revealed if name not in remediate.may_reveal]:
        raise ConfigError(
            f"The {telling} of this repair would give away the joined protected column(s) "
            f"{listing(map(repr, refused))}. If all who can read them may know that, under "
            f"remediate set `may_reveal: {json.dumps(revealed, ensure_ascii=False)}`. Otherwise "
            "use the method undersample, without removed_keys."
        )
