"""The parts of a run that train models. They import scikit-learn late, as that is slow."""

from dataclasses import asdict
from typing import Any

from gx_fairness.config.model import Config
from gx_fairness.core.errors import ConfigError, UnmeasurableError
from gx_fairness.core.importing import wait_for_gx
from gx_fairness.definitions.item import Suite
from gx_fairness.engines.frames.local import LocalSource
from gx_fairness.engines.source import Source
from gx_fairness.repair.job import Job
from gx_fairness.repair.methods import METHODS, Repairer, RepairSettings
from gx_fairness.repair.result import Repair
from gx_fairness.solvers.options import RepairOptions


def order_by_boundary(source: Source, suite: Suite, config: Config) -> None:
    """Make a repair of the source remove the least clear cases first."""
    wait_for_gx()
    from gx_fairness.models import boundary_distance

    assert config.remediate is not None
    rows, hidden, seed = _all_columns(source), _hidden(config), config.remediate.seed
    assert isinstance(source, LocalSource)
    source.removal_order = boundary_distance(rows, suite, drop_columns=hidden, seed=seed)


def model_reweigher(config: Config) -> Repairer:
    wait_for_gx()
    from gx_fairness.models.reweighing import Trainer

    assert config.evaluate is not None
    trainer = Trainer(config.evaluate.models[0], drop_columns=_hidden(config))

    def repair(job: Job, settings: RepairSettings) -> Repair:
        if not job.suite:  # every failure is waived, so the rows go through
            return METHODS["reweigh"](job, settings)
        return trainer.repair(job, settings.weight_column, gates_labels=True)

    return repair


def evaluate_models(source: Source, suite: Suite, config: Config, fail_on: str) -> dict[str, Any]:
    """The evaluation for the run record. If no split can be repaired, it has only a note."""
    wait_for_gx()
    from gx_fairness.models import evaluate_repair

    settings, remediate = config.evaluate, config.remediate
    assert settings is not None
    options = remediate.settings(fail_on).options if remediate else RepairOptions(fail_on=fail_on)
    shared = {"test_size": settings.test_size, "pick": remediate.pick if remediate else "random"}
    own: dict[str, Any] = {"trials": settings.trials, "drop_columns": _hidden(config), **shared}
    method = remediate.method if remediate else "undersample"
    own["methods"] = settings.methods or (None if method == "undersample" else [method])
    models = list(dict.fromkeys(settings.models))
    try:
        rows = _all_columns(source)
        return evaluate_repair(rows, suite, models, **own, **asdict(options)).to_dict()
    except UnmeasurableError as error:
        notes = {"notes": [str(error)], "public_notes": [error.public.strip()]}
        return {"trials": 0, **shared, "models": [], **notes}


def _all_columns(source: Source) -> Any:
    if not isinstance(source, LocalSource):
        raise ConfigError("evaluate and pick: boundary train models, so they need rows in memory.")
    return source.all_columns()


def _hidden(config: Config) -> list[str]:
    return [*(config.evaluate.drop_columns if config.evaluate else ()), *config.key_columns]
