"""A blocking asset check for Dagster. `make dagster` runs it."""

import dagster as dg
import great_expectations as gx
import pandas as pd
from loans import FIELDS, UNFAIR, applications

import gx_fairness


class Batch(dg.Config):
    fair: bool = True


@dg.asset
def loans(config: Batch) -> pd.DataFrame:
    return applications(dict.fromkeys(UNFAIR, 0.6) if config.fair else UNFAIR)


@dg.asset_check(asset=loans, blocking=True)
def loans_are_fair(loans: pd.DataFrame) -> dg.AssetCheckResult:
    context = gx.get_context(mode="ephemeral")
    asset = context.data_sources.add_pandas("loans").add_dataframe_asset("applications")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": loans})
    result = batch.validate(
        gx_fairness.ExpectIntersectionalDisparityToBeBelow(threshold=0.1, **FIELDS)
    )
    # After an error, such as a missing column, `result.result` is empty and `success` is false.
    summary = result.result.get("details", {}).get("summary", str(result.exception_info))
    return dg.AssetCheckResult(passed=bool(result.success), description=summary)


@dg.asset
def model(loans: pd.DataFrame) -> str:
    return f"trained on {len(loans):,} rows"


defs = dg.Definitions(assets=[loans, model], asset_checks=[loans_are_fair])

if __name__ == "__main__":
    built = []
    for fair in True, False:
        run = dg.materialize(
            [loans, loans_are_fair, model],
            run_config=dg.RunConfig(ops={"loans": Batch(fair=fair)}),
            raise_on_error=False,
        )
        built.append(len(run.get_asset_materialization_events()))
    print("Assets built from fair data, then from unfair data:", *built)
    assert built == [2, 1]
