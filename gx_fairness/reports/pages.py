"""A template's content as one HTML file, and that file as a PDF."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import jinja2

from gx_fairness.core.errors import ConfigError, import_extra
from gx_fairness.core.period_units import period_in_words
from gx_fairness.core.text import clip, printable
from gx_fairness.reports.profile import count_in_words
from gx_fairness.reports.template import Document, Template
from gx_fairness.views import words as wording
from gx_fairness.views.words import show

# What a page keeps in its head, so that it can be made again from the records.
_FOR_VERIFYING = (
    "release",
    "anchors",
    "as_of",
    "mask_below",
    "damaged_records",
    "unrecorded_datasets",
)


def rendered(
    template: Template, document: Document, endings: Iterable[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield the report in each format. The PDF is last, so that a missing extra costs no other."""
    wanted = set(endings)
    if ".json" in wanted:
        yield ".json", (json.dumps(document.content, indent=1, ensure_ascii=False) + "\n").encode()
    html = to_html(template, document) if wanted - {".json"} else ""
    if ".html" in wanted:
        yield ".html", html.encode()
    if ".pdf" in wanted:
        yield ".pdf", to_pdf(html)


def to_html(template: Template, document: Document) -> str:
    page = _environment(template).get_template("report.html")
    content = document.content
    facts = {key: content[key] for key in _FOR_VERIFYING} | {"template": template.name}
    if template.is_controlled:
        issue = content["issue"] and {key: content["issue"][key] for key in ("number", "digest")}
        facts |= {"span": content["span"], "issue": issue}
    facts["datasets"] = [{key: e[key] for key in ("name", "record")} for e in content["datasets"]]
    seen = document.for_pages() if document.for_pages else content
    return printable(page.render(seen, for_verifying=json.dumps(facts)))


def to_pdf(html: str) -> bytes:
    try:
        weasyprint = import_extra("weasyprint", "pdf")
    except OSError as error:
        raise ConfigError(
            f"A PDF needs the system's Pango libraries, which WeasyPrint could not load: {error}"
        ) from error
    return bytes(weasyprint.HTML(string=html).write_pdf(pdf_variant="pdf/ua-1"))


def _value(value: Any, threshold: float | None = None) -> str:
    return "infinite" if value == "inf" else clip(show(value, threshold), 40)


def _setting(value: Any) -> str:
    """
    >>> _setting({"age": [25, 45]}), _setting(["race", "sex"]), _setting(True)
    ('age: 25, 45', 'race, sex', 'true')
    """
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_setting(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_setting, value))
    return value if isinstance(value, str) else json.dumps(value)


@cache
def _environment(template: Template) -> jinja2.Environment:
    folders = f"{template.name}/pages", "shared"
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__, each) for each in folders]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals.update(template.helpers)
    environment.filters.update(
        clip=clip,
        percent=wording.percent,
        whole=wording.whole,
        count_in_words=count_in_words,
        short_name=wording.short_name,
        value=_value,
        setting=_setting,
        when=lambda time: f"{time[:10]} {time[11:16]} UTC",
        period=period_in_words,
        **template.filters,
    )
    return environment
