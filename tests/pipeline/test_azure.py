"""Two storage accounts that have a container of the same name, on Azurite."""

import base64
import io
import os
import shutil
import uuid

import pandas as pd
import pytest

import gx_fairness as gxf
from gx_fairness.storage.locations import locate
from tests.cli.conftest import FAIR, PSI, UNFAIR
from tests.engines import servers
from tests.engines.samples import disparity, gap
from tests.storage.lakes import Delta, Iceberg
from tests.storage.test_lake_tables import assert_like_its_rows, run
from tests.support import FIELDS, ROOT, run_checkpoint, unavailable

KEY = base64.b64encode(b"only for these tests").decode()
ACCOUNTS = "usual", "other"


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    """Gives each account's connection string."""
    pytest.importorskip("adlfs")
    folders = f"{ROOT}/.venv-azurite/node_modules/.bin{os.pathsep}{os.environ['PATH']}"
    if not (program := shutil.which("azurite-blob", path=folders)):
        unavailable("Azurite is not installed; `make .venv-azurite` does that")
    flags = "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"
    with servers.listening(
        lambda port: [program, *flags, "--blobHost", "127.0.0.1", "--blobPort", str(port)],
        tmp_path_factory.mktemp("azurite"),
        AZURITE_ACCOUNTS=";".join(f"{name}:{KEY}" for name in ACCOUNTS),
    ) as port:
        endpoint = f"BlobEndpoint=http://127.0.0.1:{port}"
        yield {name: f"AccountName={name};AccountKey={KEY};{endpoint}/{name}" for name in ACCOUNTS}


class Container:
    """It is reached through Azure's own client, and named by `url`."""

    def __init__(self, connection, name, url):
        from azure.storage.blob import BlobServiceClient

        self.client = BlobServiceClient.from_connection_string(connection).create_container(name)
        self.url = url

    def put(self, name, frame):
        self.client.upload_blob(name, frame.to_csv(index=False))
        return f"{self.url}/{name}"

    def get(self, name):
        return pd.read_csv(io.BytesIO(self.client.download_blob(name).readall()))

    def names(self):
        return set(self.client.list_blob_names())


@pytest.fixture
def containers(cli, azurite, monkeypatch):
    """That of the default account, and that of the other."""
    from adlfs import AzureBlobFileSystem

    def connect_on_loopback(store, connect=AzureBlobFileSystem.do_connect):
        store.connection_string = azurite[store.account_name or "usual"]  # in place of DNS
        connect(store)

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azurite["usual"])
    monkeypatch.setattr(AzureBlobFileSystem, "cachable", False)
    monkeypatch.setattr(AzureBlobFileSystem, "do_connect", connect_on_loopback)
    name = f"lake-{uuid.uuid4().hex[:8]}"
    return (
        Container(azurite["usual"], name, f"az://{name}"),
        Container(azurite["other"], name, f"abfss://{name}@other.dfs.core.windows.net"),
    )


def spelled_out(url):
    container, _, key = url.removeprefix("az://").partition("/")
    return f"abfs://{container}@usual.blob.core.windows.net/{key}"


def test_each_accounts_file_counts_once(cli, containers):
    usual, other = containers
    fair, _ = usual.put("in/a.csv", FAIR), other.put("in/a.csv", UNFAIR)
    cli.configure(None, data=[f"{other.url}/in/*.csv", fair, spelled_out(fair)])
    assert cli.json()[1]["results"][0]["observed_value"] == pytest.approx(0.125)


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_lake_table_is_its_current_rows(containers, azurite, monkeypatch, kind):
    # deltalake has a client of its own, which reads no connection string.
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "usual")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", KEY)
    monkeypatch.setenv("AZURE_STORAGE_USE_EMULATOR", "true")
    endpoint = azurite["usual"].partition("BlobEndpoint=")[2]
    monkeypatch.setenv("AZURITE_BLOB_STORAGE_URL", endpoint.removesuffix("/usual"))
    default = containers[0].url
    named = spelled_out(default).replace(".blob.", ".dfs.")
    lake = kind(locate(named))
    assert_like_its_rows(lake)
    short = lake.data["path"].replace(named, f"{default}/")
    assert (short[:3], run(lake.data | {"path": short}).exit_code) == ("az:", 1)
    assert f"lies in the {lake.name} table" in run(f"{lake.folder}/**/*.parquet").error


def test_a_repair_goes_to_the_account_that_is_named(cli, containers):
    usual, other = containers
    remediate = {"output": f"{other.url}/a.csv", "removed_keys": f"{other.url}/gone.csv"}
    cli.configure(None, data=usual.put("a.csv", UNFAIR), remediate=remediate)
    code, found = cli.json("run")
    assert (code, found["written"]["output"]) == (0, [f"{other.url}/a.csv"])
    assert (usual.names(), len(usual.get("a.csv"))) == ({"a.csv"}, 200)
    assert other.names() == {"a.csv", "a.csv.manifest.json", "gone.csv"}
    assert gap(other.get("a.csv")) <= 0.1 + 1e-12


def test_the_input_is_not_overwritten_under_its_other_address(cli, containers):
    url = containers[0].put("a.csv", UNFAIR)
    cli.configure(None, data=url, remediate={"output": spelled_out(url)})
    assert "would overwrite the input" in cli("run", "fairness.yml").stderr


def test_actions_keep_the_account_of_a_upath(containers):
    from upath import UPath

    usual, other = containers
    folder = UPath(usual.url, account_name="other")
    actions = [
        gxf.UndersampleAction(name="repair", output_path=folder / "fair.csv"),
        gxf.RecordAction(name="record", directory=folder / "history"),
        gxf.AIActReportAction(name="report", output_path=folder / "report.json"),
    ]
    run_checkpoint(UNFAIR, [disparity()], actions)
    assert {"fair.csv", "history", "report.json"} <= {n.split("/")[0] for n in other.names()}
    assert usual.names() == set()


def test_an_output_with_options_that_would_be_lost_is_refused(azurite, containers):
    from upath import UPath

    output = UPath(f"{containers[0].url}/fair.csv", connection_string=azurite["other"])
    run = gxf.run({**FIELDS, "expectations": [PSI], "remediate": {"output": output}}, data=UNFAIR)
    assert "cannot hold the option(s) connection_string" in run.error
    assert "fair.csv" not in containers[0].names()


def test_a_connection_string_for_another_account_is_refused(cli, azurite, monkeypatch):
    from adlfs import AzureBlobFileSystem

    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azurite["usual"])
    monkeypatch.setattr(AzureBlobFileSystem, "cachable", False)
    cli.configure(None, data="abfs://lake@other.dfs.core.windows.net/a.csv")
    assert "connection string is for another account" in cli("check", "fairness.yml").stderr
