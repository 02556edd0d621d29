from pathlib import Path

import pytest

from tests.cli.conftest import UNFAIR


def test_bank_as_it_is(cli, bank):
    flags = "--protected", "job,marital", "--outcome", "y", "--favorable", "yes"
    assert "Found 48 subgroups" in cli("init", bank.path, *flags).stdout
    code, found = cli.json()
    assert (code, found["results"][0]["observed_value"]) == (1, pytest.approx(0.258358, abs=1e-6))
    assert cli("run", "fairness.yml").exit_code == 0


def test_it_asks_and_proposes_bins(cli):
    frame = UNFAIR.assign(age=[20 + row % 45 for row in range(200)]).replace(
        {"g": {"a": "x: #\ny"}}
    )
    frame.to_csv("my.data.csv", index=False)
    assert cli("init", "my.data.csv", typed="g, age\ny\n1\n").exit_code == 0
    assert 'bins: {"age": [33, 48]}' in Path("fairness.yml").read_text()
    assert len(cli.json()[1]["results"][0]["details"]["subgroups"]) == 6


@pytest.mark.parametrize(
    ("outcomes", "flags", "phrase"),
    [
        (["yes", "no"], [], "Pass --favorable"),
        (["yes", "no"], ["--favorable", "1"], "never occurs"),
        (["yes", "no", "n/a", "no"], ["--favorable", "yes"], "Pass --unfavorable"),
    ],
)
def test_it_never_guesses_an_outcome(cli, outcomes, flags, phrase):
    UNFAIR.assign(y=outcomes * (200 // len(outcomes))).to_csv("data.csv", index=False)
    result = cli("init", "data.csv", "--protected", "g", "--outcome", "y", *flags)
    assert (result.exit_code, phrase in result.stderr) == (2, True), result.output
    assert not Path("fairness.yml").exists()


def test_it_keeps_an_existing_config(cli):
    cli.configure()
    before = Path("fairness.yml").read_text()
    assert "--force" in cli("init", "data.csv").stderr
    assert Path("fairness.yml").read_text() == before
