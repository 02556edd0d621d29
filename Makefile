PYTHON ?= python3
BIN := .venv/bin
export GX_ANALYTICS_ENABLED := false
# uv installs no bytecode, so each process that a test starts would compile every import again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: docs demo test quick test-long lint bench test-oldest test-package test-warehouses test-integrations spark-client trino mysql airflow dagster

# The groups and their order are made in tests/conftest.py.
PYTEST := pytest -n 2 --dist loadgroup --no-loadscope-reorder

demo: .venv/core
	$(BIN)/gx-fairness demo

test: .venv/dev
	$(BIN)/$(PYTEST)

quick: .venv/dev
	$(BIN)/$(PYTEST) -m "not (server or slow or trino or warehouses or integrations)"

test-long: .venv/dev
	$(BIN)/$(PYTEST) -m long

docs: .venv/docs
	$(BIN)/mkdocs build

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# FAIRDO=1 adds the comparison with FairDo, which takes a quarter of an hour.
bench: .venv/dev
	$(if $(FAIRDO),$(BIN)/pip install -q pathos && $(BIN)/pip install -q --no-deps --ignore-requires-python fairdo==0.1.10)
	$(BIN)/python -m benchmarks.starting
	$(BIN)/python -m benchmarks.speed $(if $(FAIRDO),--fairdo)
	$(BIN)/python -m benchmarks.streaming
	$(BIN)/python -m benchmarks.variations
	$(BIN)/python -m benchmarks.lakes
	$(BIN)/python -m benchmarks.engines
	$(BIN)/python -m benchmarks.people
	$(BIN)/python -m benchmarks.sql_repair
	$(BIN)/python -m benchmarks.segments
	$(BIN)/python -m benchmarks.backfill
	$(BIN)/python -m benchmarks.amounts
	$(BIN)/python -m benchmarks.history_size
	$(BIN)/python -m benchmarks.report_size

# The lowest version of every direct dependency, with all extras. What only the tests need is then
# fitted around those. OLDEST_PYTHON names a Python 3.10.
OLDEST_PYTHON ?= python3.10
TESTS ?= tests
test-oldest: .venv/dev
	$(BIN)/uv venv -q --clear -p $(OLDEST_PYTHON) .venv-oldest
	$(BIN)/uv pip install -q -p .venv-oldest --resolution lowest-direct -e ".[all,test]"
	$(BIN)/uv pip freeze -q -p .venv-oldest --exclude-editable > .venv-oldest/lowest.txt
	$(BIN)/uv pip install -q -p .venv-oldest -c .venv-oldest/lowest.txt -e ".[dev]"
	PATH="$(CURDIR)/.venv-oldest/bin:$$PATH" $(PYTEST) $(TESTS)

# The warehouses' dialects pin their own dependencies, so they get an environment of their own.
# fakesnow needs Snowflake's driver before version 5, whose dialect needs SQLAlchemy 2.0.
WAREHOUSE_TESTS ?= warehouses
test-warehouses: .venv/dev
	$(BIN)/uv venv -q --clear -p $(BIN)/python .venv-warehouses
	$(BIN)/uv pip install -q -p .venv-warehouses -e ".[sql,test]" sqlglot \
		databricks-sqlalchemy snowflake-sqlalchemy sqlalchemy-bigquery sqlalchemy-redshift \
		fairlearn polars fakesnow "snowflake-connector-python<5" "sqlalchemy<2.1"
	.venv-warehouses/bin/pytest -m "$(WAREHOUSE_TESTS)" tests/engines

# The test of Spark Connect, from the client that comes without Java and py4j.
spark-client: .venv/dev
	$(BIN)/uv venv -q --clear -p $(BIN)/python .venv-spark-client
	$(BIN)/uv pip install -q -p .venv-spark-client -e ".[sql,test]" \
		pyspark-client==$$($(BIN)/python -c "import pyspark; print(pyspark.__version__[:3])").*
	GX_FAIRNESS_SPARK_CLIENT=$(CURDIR)/.venv-spark-client/bin/python \
		$(BIN)/pytest -k spark_connect tests/engines/test_spark.py

.venv-azurite:
	npm install --silent --no-package-lock --no-save --prefix $@ azurite

# So do MLflow and dbt, for their examples. From 1.12, dbt's install downloads a program of its own.
test-integrations: .venv/dev
	$(BIN)/uv venv -q --clear -p $(BIN)/python .venv-integrations
	$(BIN)/uv pip install -q -p .venv-integrations -e ".[test]" mlflow-skinny alembic dbt-duckdb \
		"dbt-core<1.12"
	.venv-integrations/bin/pytest -m integrations tests/test_integrations.py

# The engines' shared tests on Trino, and on MySQL in place of MariaDB. They need micromamba.
trino: .venv/dev .venv-trino
	GX_FAIRNESS_TRINO=.venv-trino $(BIN)/pytest -m trino tests

mysql: .venv/dev .venv-mysql
	GX_FAIRNESS_MYSQL=.venv-mysql $(BIN)/pytest -k "mysql or collations" tests/engines

.venv-trino .venv-mysql: .venv-%:
	micromamba create -q -y -p $(CURDIR)/$@ -c conda-forge $*-server

test-package: .venv/dev
	PYTHON=$(PYTHON) UV=$(CURDIR)/$(BIN)/uv .ci/package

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

# Pip takes many minutes to find versions of boto that suit both moto and s3fs.
$(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install -q uv

.venv/dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q -p .venv -e ".[dev]"
	touch $@ .venv/core

.venv/docs: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q -p .venv -e ".[docs]"
	touch $@ .venv/core
