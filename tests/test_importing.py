"""What importing the package does to a new process."""

import gc
import json
import subprocess
import sys

import great_expectations as gx
import pytest

import gx_fairness
from gx_fairness.core.collector import collector_paused
from tests.support import FIELDS, groups

COMMANDS = """
import json, sys
from gx_fairness.cli.app import app
for arguments in json.loads(sys.argv[1]):
    assert not app(arguments, standalone_mode=False)
print(json.dumps(list(sys.modules)))
"""
UNUSED = {"great_expectations", "sklearn", "matplotlib", "weasyprint", "openpyxl", "duckdb"}
UNUSED |= {"apprise", "sqlalchemy", "pyspark"}
STORED = """
import json, sys
import great_expectations as gx
from great_expectations.checkpoint.actions import _VALIDATION_ACTION_REGISTRY as actions
from great_expectations.expectations.registry import list_registered_expectation_implementations
suite = gx.get_context(project_root_dir=sys.argv[1]).suites.get("stored")
kept = [expectation.expectation_type for expectation in suite.expectations]
known = list_registered_expectation_implementations()
print(json.dumps([kept, known, list(actions._registered_actions)]))
"""


def printed_by(program, argument):
    printed = subprocess.check_output([sys.executable, "-c", program, argument], text=True)
    return json.loads(printed.splitlines()[-1])


def test_the_list_of_commands_needs_no_numerical_library():
    assert not {"numpy", "pydantic", *UNUSED} & set(printed_by(COMMANDS, '[["--help"]]'))


@pytest.mark.slow
def test_a_check_and_its_records_load_no_library_that_they_do_not_use(tmp_path):
    groups(a=(50, 100), b=(50, 100)).to_csv(tmp_path / "data.csv", index=False)
    gap = {"type": "expect_intersectional_disparity_to_be_below", "threshold": 0.1}
    config = tmp_path / "fairness.yml"
    config.write_text(
        json.dumps({"data": "data.csv", **FIELDS, "expectations": [gap], "history": "records"})
    )
    commands = [[name, str(config)] for name in ("check", "history", "verify")]
    assert not UNUSED & set(printed_by(COMMANDS, json.dumps(commands)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "first",
    [
        "import gx_fairness, sys; assert 'great_expectations' not in sys.modules",
        "import great_expectations, gx_fairness",
        "from gx_fairness import ExpectValueGapToBeBelow",
        "from gx_fairness import RecordAction",
        "import gx_fairness.gx_compat.batches",
    ],
)
def test_a_stored_suite_keeps_our_checks_whatever_is_imported_first(tmp_path, first):
    gap = gx_fairness.ExpectIntersectionalDisparityToBeBelow(**FIELDS, threshold=0.1)
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    settings = tmp_path / "gx" / "great_expectations.yml"
    unaware = settings.read_text()
    context.suites.add(gx.ExpectationSuite("stored", expectations=[gap]))
    settings.write_text(unaware)  # or the project would import the plugin by itself

    kept, expectations, actions = printed_by(first + STORED, tmp_path)

    assert kept == [gap.expectation_type]
    for name in gx_fairness.__all__:
        if name.startswith("Expect"):
            assert getattr(gx_fairness, name).expectation_type in expectations
        elif name.endswith("Action"):
            assert getattr(gx_fairness, name).__fields__["type"].default in actions


def test_every_public_name_is_listed_and_can_be_had():
    for name in gx_fairness.__all__:
        assert name in dir(gx_fairness)
        assert getattr(gx_fairness, name).__name__ == name
    with pytest.raises(AttributeError, match="mesure"):
        _ = gx_fairness.mesure


def test_a_collector_that_the_program_has_stopped_stays_so():
    gc.disable()
    try:
        with collector_paused():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()


TWO_THREADS = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
import gx_fairness

def meanwhile():
    while "great_expectations" not in sys.modules:
        time.sleep(0.001)
    return gx_fairness.ExpectAucGapToBeBelow

with ThreadPoolExecutor(1) as pool:
    other = pool.submit(meanwhile)
    import great_expectations
    other.result()
"""


@pytest.mark.slow
def test_a_thread_may_use_the_package_while_another_imports_gx():
    subprocess.run([sys.executable, "-c", TWO_THREADS], check=True)


def test_a_command_that_cannot_be_imported_does_not_look_like_a_failed_gate():
    program = "import sys; sys.modules['numpy'] = None\n"
    program += "from gx_fairness.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "check", "x.yml"], capture_output=True)
    assert (done.returncode, b"numpy" in done.stderr) == (2, True)
