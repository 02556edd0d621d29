"""A PostgreSQL server and a Spark session of our own, for tests and benchmarks."""

import importlib.util
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "only-f0r-these-tests"


def postgres_binaries():
    """Debian keeps them off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


@contextmanager
def postgres_server():
    """Yields the URL of a superuser, on loopback."""
    if url := os.environ.get("GX_FAIRNESS_POSTGRES_URL"):
        yield url
        return
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(prefix="gx_fairness_postgres_") as folder:

        def run(program, *arguments):
            command = [postgres_binaries() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for each in (folder, Path(folder, "password")) if user else ():
            shutil.chown(each, user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        login = "--username=tester", "--pwfile=password", "--auth=scram-sha-256"
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql+psycopg2://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def why_no_postgres():
    if not importlib.util.find_spec("psycopg2"):
        return "the postgresql extra is not installed"
    if not (os.environ.get("GX_FAIRNESS_POSTGRES_URL") or postgres_binaries()):
        return "PostgreSQL is not installed, and GX_FAIRNESS_POSTGRES_URL is not set"
    return None


def why_no_spark():
    if not importlib.util.find_spec("pyspark"):
        return "the spark extra is not installed"
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        return "Spark needs Java 17"
    return None


def spark_session(folder, master="local[2]", **settings):
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    defaults = {
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": 4,
        "spark.sql.warehouse.dir": str(Path(folder, "warehouse")),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    return SparkSession.builder.master(master).config(map=defaults | settings).getOrCreate()
