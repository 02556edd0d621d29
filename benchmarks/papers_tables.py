"""The reproductions' records as Markdown tables, beside the published figures."""

from collections.abc import Iterable, Sequence

import pandas as pd

from benchmarks import papers_df, papers_fairdo
from benchmarks.datasets import DATASETS

_CASES = {
    "intersectional_disparity": "ψ_intersect",
    "independent_disparity": "ψ_indep",
    "strict": "random",
    "boundary": "boundary",
}
_MODELS = {"logistic_regression": "LR", "svm": "SVM", "random_forest": "RF", "mlp": "MLP"}


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")


def _with_originals(models: pd.DataFrame, cases: Iterable[str]) -> pd.DataFrame:
    """Each repaired model's scores beside those of its trial's original model."""
    original = models[models["case"] == "original"].drop(columns="case")
    repaired = models[models["case"].isin(list(cases))]
    return repaired.merge(original, on=["data", "trial", "model"], suffixes=("", "_original"))


def _change(trials: pd.DataFrame, metric: str) -> str:
    return f"{trials[f'{metric}_original'].mean():.3f} → {trials[metric].mean():.3f}"


def repairs_table(repairs: pd.DataFrame) -> str:
    rows = []
    for (data, case), trials in repairs.groupby(["data", "case"], sort=False):
        if published := papers_fairdo.PUBLISHED[data].get(case):
            mean = trials.mean(numeric_only=True)
            rows.append(
                [
                    f"{DATASETS[data].title}, {_CASES[case]}",
                    "{:.2f} → {:.2f}".format(*published),
                    f"{mean['before']:.3f} → {mean['after']:.3f}",
                    f"{trials['after'].max():.4f}",
                    f"{mean['share_kept']:.1%} ({trials['share_kept'].min():.1%})",
                    f"{mean['subgroups_before']:g} → {mean['subgroups_after']:g}",
                    trials["lost_with_both_outcomes"].sum(),
                ]
            )
    header = ["", "Paper: ψ", "Ours: ψ", "Worst trial", "Rows kept (least)", "Subgroups"]
    return _markdown([*header, "Lost with both outcomes"], rows)


def paper_models_table(models: pd.DataFrame) -> str:
    """After each of the paper's repairs: AUROC, and the measure that was repaired."""
    measures = list(_CASES)[:2]
    rows = []
    for (data, model), both in _with_originals(models, measures).groupby(
        ["data", "model"], sort=False
    ):
        row = [f"{DATASETS[data].title}, {_MODELS[model]}", both["trial"].nunique()]
        for measure, trials in both.groupby("case", sort=False):
            row += [_change(trials, measure), _change(trials, "auroc")]
        rows.append(row)
    return _markdown(["", "Trials", "ψ_intersect", "AUROC", "ψ_indep", "AUROC"], rows)


def strict_table(models: pd.DataFrame) -> str:
    rows, psi = [], "intersectional_disparity"
    paired = _with_originals(models, ["strict", "boundary"])
    for (data, model, case), trials in paired.groupby(["data", "model", "case"], sort=False):
        rows.append(
            [
                f"{DATASETS[data].title}, {_MODELS[model]}",
                _CASES[case],
                f"{_spread(trials[f'{psi}_original'])} → {_spread(trials[psi])}",
                f"{1 - trials[psi].mean() / trials[f'{psi}_original'].mean():.0%}",
                _spread(trials["auroc_original"] - trials["auroc"]),
                _change(trials, "accuracy"),
            ]
        )
    return _markdown(["", "`pick`", "ψ_intersect", "Cut", "AUROC lost", "Accuracy"], rows)


def classifiers_table(classifiers: pd.DataFrame) -> str:
    rows = []
    for name, trials in classifiers.groupby("model", sort=False):
        published = [f" ({each:.3f})" for each in papers_df.PUBLISHED.get(name, ())] or [""] * 3
        rows.append(
            [
                name,
                f"{trials['accuracy'].mean():.3f}{published[0]}",
                f"{trials['auroc'].mean():.3f}{published[1]}",
                f"{_spread(trials['soft_epsilon'])}{published[2]}",
                _spread(trials["hard_epsilon"]),
                f"{trials['soft_gamma'].mean():.4f}",
            ]
        )
    header = ["", "Accuracy", "AUROC", "ε, soft counts", "ε, hard counts", "γ, soft counts"]
    return _markdown(header, rows)
