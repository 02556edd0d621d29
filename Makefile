PYTHON ?= python3
BIN := .venv/bin
export GX_ANALYTICS_ENABLED := false

.PHONY: demo test lint bench test-oldest test-package airflow dagster

demo: .venv/core
	$(BIN)/gx-fairness demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# FAIRDO=1 adds the comparison with FairDo, which takes about ten minutes.
bench: .venv/dev
	$(if $(FAIRDO),$(BIN)/pip install -q pathos && $(BIN)/pip install -q --no-deps --ignore-requires-python fairdo==0.1.10)
	$(BIN)/python -m benchmarks.speed $(if $(FAIRDO),--fairdo)
	$(BIN)/python -m benchmarks.engines
	$(BIN)/python -m benchmarks.engine_duckdb

# The oldest supported versions, without extras. OLDEST_PYTHON names a Python 3.10.
OLDEST_PYTHON ?= python3.10
test-oldest:
	$(OLDEST_PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install -q -e ".[test]" "great_expectations==1.15.*" "pandas<3"
	GX_FAIRNESS_REQUIRE_ALL= .venv-oldest/bin/pytest -n 2 --dist loadfile \
		tests/measures tests/repair tests/gx tests/cli tests/history

test-package:
	PYTHON=$(PYTHON) .ci/package

airflow:
	$(PYTHON) -m venv .venv-airflow
	.venv-airflow/bin/pip install -q -e . "apache-airflow>=3.1" "airflow-provider-great-expectations>=1"
	export AIRFLOW_HOME=$$(mktemp -d) AIRFLOW__CORE__LOAD_EXAMPLES=false \
		AIRFLOW__CORE__DAGS_FOLDER=$(CURDIR)/examples/airflow_dag.py && \
		.venv-airflow/bin/airflow db migrate && .venv-airflow/bin/python examples/airflow_dag.py

dagster:
	$(PYTHON) -m venv .venv-dagster
	.venv-dagster/bin/pip install -q -e . dagster
	.venv-dagster/bin/python examples/dagster_check.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/core
