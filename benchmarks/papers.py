"""Reproduce the FairDo paper's experiment and the differential fairness paper's COMPAS table.

python -m benchmarks.papers FOLDER [--download]
"""

import argparse
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks import papers_df, papers_fairdo, papers_tables
from benchmarks.datasets import DATASETS, load
from gx_fairness import FairnessError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add, models = parser.add_argument, papers_fairdo.MODELS
    add("folder", nargs="?", default=os.environ.get("GX_FAIRNESS_DATA"), help="of the CSV files")
    add("--download", action="store_true", help="fetch the files that the folder lacks")
    add("--only", choices=["fairdo", "df"], help="one paper")
    add("--data", nargs="+", choices=list(DATASETS), default=list(DATASETS), help="for FairDo")
    add("--models", nargs="+", choices=models, default=models, help="for FairDo")
    add("--trials", type=int, default=10)
    add("--full", action="store_true", help="give the SVM and the MLP all rows and trials")
    add("--records", type=Path, help="a folder for every trial's figures, as CSV")
    return parser


def _reproduce(given: argparse.Namespace) -> dict[str, pd.DataFrame]:
    names = [] if given.only == "df" else given.data
    needed = names if given.only == "fairdo" else [*names, "compas"]
    frames = {name: load(name, given.folder, given.download) for name in needed}
    records: dict[str, list[dict[str, object]]] = {"repairs": [], "models": [], "classifiers": []}
    for name in names:
        trials = papers_fairdo.run(name, frames[name], given.trials, given.models, given.full)
        for done, (repairs, models) in enumerate(trials, 1):
            records["repairs"] += repairs
            records["models"] += models
            print(f"{name}: trial {done} of {given.trials}", file=sys.stderr)
    if given.only != "fairdo":
        records["classifiers"] += papers_df.run(frames["compas"], given.trials)
    return {name: pd.DataFrame(each) for name, each in records.items() if each}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.folder is None:
        parser.error("give a data folder, or set GX_FAIRNESS_DATA")
    if given.trials < 1:
        parser.error("--trials must be at least 1")
    try:
        records = _reproduce(given)
    except FairnessError as error:
        parser.exit(2, f"{error}\n")
    if given.records:
        given.records.mkdir(parents=True, exist_ok=True)
        for name, table in records.items():
            table.to_csv(given.records / f"{name}.csv", index=False)
    for title, name, table_of in [
        ("FairDo: the training rows", "repairs", papers_tables.repairs_table),
        ("FairDo: the models", "models", papers_tables.paper_models_table),
        ("Repaired to ψ_intersect ≤ 0.05", "models", papers_tables.strict_table),
        ("Fair classifiers on COMPAS", "classifiers", papers_tables.classifiers_table),
    ]:
        if name in records:
            print(f"## {title}\n\n{table_of(records[name])}\n")
    print(f"CPU time: {time.process_time() / 60:.0f} min")


if __name__ == "__main__":
    main()
