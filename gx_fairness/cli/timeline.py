"""One data set's timeline in the terminal."""

from collections.abc import Iterator
from typing import Any

from gx_fairness.cli.terminal import STYLES, Screen, literal
from gx_fairness.core.errors import listing
from gx_fairness.core.period_units import period_in_words
from gx_fairness.history import tags
from gx_fairness.views.words import show

Entry = dict[str, Any]

_MARKS = {"pass": "", "fail": " ✗", "inconclusive": " ?"}
_ROOM_FOR_TITLES = 80


def show_timeline(dataset: Entry, last: int, segment: str | None = None) -> None:
    """With `segment`, the table has that segment's values in place of each check's worst."""
    screen, runs = Screen(), dataset["runs"][-last:]
    screen.say(f"{dataset['dataset']}: {len(runs):,} of {len(dataset['runs']):,} runs", "bold")
    series = [
        (title, each)
        for check in dataset["checks"]
        for title, each in _series(check)
        if each.get("name") == segment
    ]
    _table(screen, runs, series)
    place = {run["run"]: number for number, run in enumerate(dataset["runs"])}
    for when, text in sorted(_events(dataset), key=lambda event: place[event[0]["run"]])[-last:]:
        screen.say(f"{_when(when)}  {text}")
    for line in _still_failing(dataset):
        screen.say(line, "red")


def _series(check: Entry) -> list[tuple[str, Entry]]:
    """The check itself, and then its segments, each with a title."""
    title = check["title"]
    return [(title, check), *((f"{title} in {each['name']}", each) for each in check["segments"])]


def _when(entry: Entry) -> str:
    if period := entry["period"]:
        return period_in_words(period)
    return str(entry["time"])[:16].replace("T", " ")


def _table(screen: Screen, runs: list[Entry], series: list[tuple[str, Entry]]) -> None:
    shown = {run["run"] for run in runs}
    columns = [
        (title, values)
        for title, own in series
        if (values := {each["run"]: each for each in own["values"] if each["run"] in shown})
    ]
    rows = [
        [
            _when(run),
            ", ".join(filter(None, [run["data"], tags.in_words(run["tags"])])),
            literal(
                run["status"] + (", repaired" if run["repair"] == "repaired" else ""),
                STYLES[run["status"]],
            ),
            *(_cell(values.get(run["run"])) for _, values in columns),
        ]
        for run in runs
    ]
    headers, legend = [title for title, _ in columns], []
    if sum(map(len, headers)) > _ROOM_FOR_TITLES:
        titles, headers = headers, [f"Check {number + 1}" for number in range(len(headers))]
        legend = [f"{header}: {title}" for header, title in zip(headers, titles, strict=True)]
    kinds = sorted({"Period" if run["period"] else "Time (UTC)" for run in runs})
    screen.table([" or ".join(kinds), "Data", "Input", *headers], rows)
    for line in legend:
        screen.say(line)
    screen.paragraph("✗ failed, ? inconclusive", "dim")


def _cell(value: Entry | None) -> object:
    if value is None:
        return ""
    text = verdict = value["verdict"]
    if verdict in _MARKS and value["observed_value"] is not None:
        text = show(value["observed_value"], value["threshold"]) + _MARKS[verdict]
    return literal(f"{text} waived" if value["waived"] else text, STYLES.get(verdict, "dim"))


def _events(dataset: Entry) -> Iterator[tuple[Entry, str]]:
    yield from ((each, each["text"]) for each in dataset["events"])
    for run in dataset["runs"]:
        if run["error"]:
            yield run, f"The run ended in an error. {run['error']}"
    for check in dataset["checks"]:
        told = {(e["run"], e["verdict"]) for own in check["segments"] for e in own["alarms"]}
        for title, own in _series(check):
            for alarm in own["alarms"]:
                verdict = alarm["verdict"]
                change = "began to fail" if verdict == "fail" else f"became {verdict}"
                if own is not check or (alarm["run"], verdict) not in told:
                    yield alarm, f"{title} {change}. {alarm['summary']}"
    for each in dataset["subgroup_changes"]:
        for kind in filter(each.get, ("appeared", "vanished")):
            yield each, f"{kind.capitalize()}: {listing(each[kind], separator='; ')}."


def _still_failing(dataset: Entry) -> Iterator[str]:
    last = next((e["run"] for e in reversed(dataset["runs"]) if e["status"] != "skipped"), None)
    for check in dataset["checks"]:
        failing = [
            (title, own)
            for title, own in _series(check)
            if own["failing_since"] and own["values"][-1]["run"] == last
        ]
        for title, own in failing[1:] or failing:
            waived = " (waived)" if own["values"][-1]["waived"] else ""
            yield f"Failing since {_when(own['failing_since'])}: {title}{waived}"
