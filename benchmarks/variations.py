"""Ordinary variations of a file, each against the plain case. Needs Linux.

python -m benchmarks.variations [MILLIONS]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import gx_fairness as gxf
from benchmarks.streaming import SUITE, command
from benchmarks.timing import FIELDS, medians, people, report

ADDRESS_ROWS = 200_000
DAY, NEXT_DAY = "2026-03-02", "2026-03-03"
NOT_NULL = {"type": "expect_column_values_to_not_be_null", "column": "race"}
PEAKS = {}


def gap(rows):
    rates = (rows["y"] == "yes").groupby([rows["race"], rows["sex"]], observed=True).mean()
    return rates.max() - rates.min()


def saved(rows, path, quoting="none"):
    if path.suffix == ".jsonl":
        with path.open("w") as file:
            for start in range(0, len(rows), 500_000):
                rows[start : start + 500_000].to_json(file, orient="records", lines=True)
    else:
        options = pa.csv.WriteOptions(quoting_style=quoting)
        pa.csv.write_csv(pa.table(rows).replace_schema_metadata(), path, options)
    return path


def job(path, judged, *flags, name="check", **keys):
    """Returns a function that runs the command, and sees that it judged these rows."""
    size, expected = len(judged), gap(judged)

    def run():
        result, PEAKS[run] = command(name, path, *flags, **keys)
        assert abs(result["results"][0]["observed_value"] - expected) < 1e-12
        for other in result["results"][1:]:
            assert other["success"]
            assert other["details"]["element_count"] == size
        assert name == "check" or result["repair"]["status"] == "repaired"

    return run


def numbered(size, prefix):
    return prefix + pd.Series(np.random.default_rng(1).permutation(size)).astype("string[pyarrow]")


def window(folder, rows):
    seconds = np.random.default_rng(0).integers(90 * 86_400, size=len(rows))
    times = np.datetime64("2026-01-01T00:00:00") + seconds
    path = saved(rows.assign(at=times), folder / "times.csv")
    judged = rows[times.astype("datetime64[D]") == np.datetime64(DAY)]
    keys = {"window": {"column": "at", "period": "day"}}
    return job(path, judged, "--as-of", NEXT_DAY, **keys), job(path, rows)


def addresses(folder, rows):
    rows = rows[:ADDRESS_ROWS]
    streets, towns = numbered(len(rows), "Flat 2, Mill Road "), numbered(len(rows), "Leeds, LS")
    paths = (
        saved(rows.assign(address=streets + between + towns), folder / name, "needed")
        for name, between in (("two-lines.csv", "\n"), ("one-line.csv", ", "))
    )
    return [job(path, rows) for path in paths]


def variations(folder, persons, times):
    """Returns each variation and its plain case, which imports GX if the variation does.

    Each person has so many rows, and one in the joined table.
    """
    numbered_persons = persons.assign(id=numbered(len(persons), "A-"))
    saved(numbered_persons[["id", "race", "sex"]][::-1], folder / "people.csv")
    rows = pd.concat([numbered_persons] * times, ignore_index=True)
    decisions, rows = saved(rows[["id", "y"]], folder / "decisions.csv"), rows.drop(columns="id")
    plain, with_ids = saved(rows, folder / "plain.csv"), rows.assign(id=numbered(len(rows), "A-"))
    joined = {"path": decisions.name, "join": {"path": "people.csv", "keys": "id"}}
    ids, check = saved(with_ids, folder / "ids.csv"), job(plain, rows)
    repair = partial(job, judged=rows, name="run", remediate={"output": "repaired.csv"})
    builtin = {"expectations": [*SUITE, NOT_NULL]}
    with_gx = job(plain, rows, prelude="import great_expectations")
    return {
        "A join": (job(decisions, rows, data=joined), job(ids, rows)),
        "JSON Lines": (job(saved(rows, folder / "plain.jsonl"), rows), check),
        "GX's own row-wise expectation": (job(plain, rows, **builtin), with_gx),
        "A repair of a CSV file with unique IDs": (repair(ids), repair(plain)),
    }


def notes(folder, rows):
    """All run in this process, which leaves the start out."""
    random = np.random.default_rng(0)
    texts = pa.array([random.bytes(20).hex() for _ in range(100_000)])
    spread = texts.take(np.arange(len(rows)) % len(texts)).to_pandas()
    path, expected = saved(rows.assign(note=spread), folder / "notes.csv"), gap(rows)

    def check():
        run = gxf.run({"data": str(path), **FIELDS, "expectations": SUITE})
        assert abs(run.results[0].observed_value - expected) < 1e-12

    def read(use_threads):
        needed = pa.csv.ConvertOptions(include_columns=list(rows.columns))
        options = pa.csv.ReadOptions(use_threads=use_threads)
        assert len(pa.csv.read_csv(path, options, convert_options=needed)) == len(rows)

    return check, partial(read, False), partial(read, True)


def measure(folder, millions):
    rows = people(millions * 1_000_000)
    print("| Work | Variation | Plain case | Ratio | Target |\n|---|---|---|---|---|")
    one_day, every_day = window(folder, rows)
    report(f"One day of {millions}M timestamps", *medians(one_day, every_day, repeats=3), "≤ 2")
    report("The same, peak memory", PEAKS[one_day], PEAKS[every_day], "≤ 100 MB more", "MB")
    seconds = medians(*addresses(folder, rows), repeats=3)
    report(f"{ADDRESS_ROWS:,} addresses of two lines", *seconds, "≤ 2")
    smaller = variations(folder, rows, 1)
    for work, pair in smaller.items():
        report(f"{work}, {millions}M rows", *medians(*pair, repeats=3), "≤ 3")
    ours, *bare = medians(*notes(folder, people(3 * len(rows))), repeats=3)
    for threads, seconds in zip(("one thread", "all cores"), bare, strict=True):
        report(f"{3 * millions}M rows with notes, and Arrow on {threads}", ours, seconds, "≤ 3")
    joined, whole = (PEAKS[each] for each in smaller["A join"])
    report(f"Peak memory of a join with {millions}M keys", joined, whole, "", "MB")
    print(f"\n| Peak memory | {3 * millions}M rows | {millions}M rows | Ratio | Target |")
    print("|---|---|---|---|---|")
    for work, (larger, _) in variations(folder, rows, 3).items():
        larger()
        report(work, PEAKS[larger], PEAKS[smaller[work][0]], "flat", "MB")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 2)


if __name__ == "__main__":
    main()
