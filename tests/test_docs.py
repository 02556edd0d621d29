"""The manual's code and commands run, its configs load, its output is real, and its links work."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import gx_fairness
from docs import supports
from gx_fairness.cli.app import app
from gx_fairness.config.datasets import load_all
from gx_fairness.definitions.definition import defaults_of
from gx_fairness.results.kind import known_kinds
from gx_fairness.results.record import RunRecord
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
PAGES += [ROOT / "expectations/README.md", ROOT / "benchmarks/papers.md"]
# These are followed step by step. The commands of other pages name files that do not exist.
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guide-*.md"))]


def blocks(page, language):
    """Each block's language and text."""
    return re.findall(rf"^```({language})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert CliRunner().invoke(app, ["demo", str(folder)]).exit_code == 0
    return folder


def run_commands(script):
    for line in script.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "gx-fairness" and arguments != ["demo"]:  # which the fixture has run
            result = CliRunner().invoke(app, arguments)
            print(result.output)
            code = re.search(r"# exits with (\d)", line)
            assert result.exit_code == (int(code[1]) if code else 0), line


def assert_shown(shown, printed):
    """A line of `…` stands for any text."""
    rest = " ".join(re.sub("─+", "─", printed).split())
    for part in re.split("(?m)^…$", shown):
        _, found, rest = rest.partition(" ".join(re.sub("─+", "─", part).split()))
        assert found, f"{part}\nis not in\n{printed}"


@pytest.mark.slow
@each_of([page for page in PAGES if page in GUIDES or blocks(page, "python")])
def test_samples(page, demo, tmp_path, monkeypatch, capsys):
    shutil.copytree(demo, tmp_path / "gx-fairness-demo")
    monkeypatch.chdir(tmp_path)
    names, printed = {"__name__": "__main__"}, ""
    for language, text in blocks(page, "python|text output" + "|sh|yaml" * (page in GUIDES)):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        elif language == "sh":
            run_commands(text)
        elif language == "text output":
            printed = capsys.readouterr().out or printed
            assert_shown(text, printed)
        elif found := re.match(r"# (Add to|Write as) (\S+)", text):
            path = Path(found[2])
            start = path.read_text("utf-8") if found[1] == "Add to" else ""
            path.write_text(start + text, "utf-8")


@each_of([page for page in PAGES if blocks(page, "yaml")])
def test_whole_configs(page, tmp_path):
    shutil.copytree(ROOT / "expectations", tmp_path / "expectations")
    for _, sample in blocks(page, "yaml"):
        if re.search(r"^(expectations|suite):", sample, re.M):
            (tmp_path / "fairness.yml").write_text(sample, "utf-8")
            assert all(each.entries for each in load_all(tmp_path / "fairness.yml").projects)


@each_of(PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"^::: gx_fairness\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(gx_fairness.__all__)


def test_the_table_of_what_checks_support_is_up_to_date():
    assert supports.table() in supports.PAGE.read_text("utf-8"), "Run `python -m docs.supports`."


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text("utf-8"))
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}


def keys_of_the_config():
    schema = json.loads(CliRunner().invoke(app, ["schema"]).output)
    parts = [schema, *schema["$defs"].values()]
    return {key for part in parts for key in part.get("properties", {})}


def flags():
    """The first spelling of each flag. Others are its aliases."""
    commands = get_command(app).commands.values()
    return {each.opts[0] for command in commands for each in command.params if "-" in each.opts[0]}


def fields_of_checks():
    # Other tests add kinds of their own.
    public = {name.lower() for name in gx_fairness.__all__}
    ours = (kind for name, kind in known_kinds().items() if name.replace("_", "") in public)
    return {field for kind in ours for field in defaults_of(kind)}


def keys_of_a_record():
    return set(RunRecord.model_fields)


@pytest.mark.parametrize("names", [keys_of_the_config, flags, fields_of_checks, keys_of_a_record])
def test_every_name_is_in_the_manual(names):
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    code = " ".join(each[1] for each in re.findall(r"(```|`)(.+?)\1", manual, re.S))
    assert names() - set(re.findall(r"[\w-]+", code)) == set()
