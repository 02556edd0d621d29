"""MkDocs hooks. Links are written for a git host, so files outside docs/ must join the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

import gx_fairness
from gx_fairness.definitions.definition import SHARED_FIELDS

ROOT = Path(__file__).parent.parent
_PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
_PAGES += ["expectations/README.md", "benchmarks/papers.md"]
_CODE = {".sql": "sql", ".py": "python", ".yml": "yaml"}
_LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")


def _in_site(path):
    """Where a file or folder of the repository is in the site."""
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return path if path.endswith((".md", ".ipynb")) else f"{path}.md"


def _examples():
    """The path and the page of each example, and of each folder of them."""
    for path in [ROOT / "examples", *sorted((ROOT / "examples").rglob("*"))]:
        name = path.relative_to(ROOT).as_posix()
        if path.suffix in _CODE:
            yield name, f"# {name}\n\n````{_CODE[path.suffix]}\n{path.read_text('utf-8')}````\n"
        elif path.is_dir() and (files := _listed(path)):
            links = (f"- [{each}]({path.name}/{each})\n" for each in files)
            yield name, f"# {name}\n\n{''.join(links)}"


def _listed(folder):
    files = (each for each in folder.rglob("*") if each.suffix in (*_CODE, ".ipynb"))
    return sorted(each.relative_to(folder).as_posix() for each in files)


def on_files(files, config):
    pages = {name: (ROOT / name).read_text("utf-8") for name in [*_PAGES, "LICENSE"]}
    for path in ROOT.glob("examples/*.ipynb"):
        pages[f"examples/{path.name}"] = path.read_text("utf-8")
    for name, content in [*pages.items(), *_examples()]:
        file = File.generated(config, _in_site(name), content=content)
        file.in_repository = name
        files.append(file)
    return files


def on_page_markdown(markdown, page, **_):
    here = page.file.src_uri
    folder = posixpath.dirname(getattr(page.file, "in_repository", f"docs/{here}"))

    def moved(link):
        target = _in_site(posixpath.normpath(posixpath.join(folder, link[0])))
        return posixpath.relpath(target, posixpath.dirname(here) or ".")

    parts = re.split(r"(?ms)(^```.*?^```+$)", markdown)
    parts[::2] = [_LINK.sub(moved, prose) for prose in parts[::2]]
    return re.sub(r"(?m)^::: gx_fairness\.(Expect\w+)$", _with_fields, "".join(parts))


def _with_fields(found):
    """The docstring says what the fields mean. Their defaults come from the class itself."""
    kind = getattr(gx_fairness, found[1])
    fields = [kind.__fields__[name] for name in kind.defaults() if name not in kind.kind.refuses]
    own = [each for each in fields if each.name not in (*SHARED_FIELDS, "name")]
    shared = [each for each in fields if each.name in SHARED_FIELDS]

    def listed(some):
        return ", ".join(
            f"`{each.name}` (required)"
            if each.required
            else f"`{each.name}`" + f" = `{each.default!r}`" * (each.default is not None)
            for each in some
        )

    return (
        f"{found[0]}\n    options: {{members: false}}\n\n"
        f"**Own fields:** {listed(own)}.\n\n"
        f"**[Shared fields](expectations.md#shared-fields):** {listed(shared)}.\n"
    )
