"""The content as one HTML file, and that file as a PDF."""

from html import escape
from typing import Any

from gx_fairness.errors import import_extra


def to_html(content: dict[str, Any]) -> str:
    lines = (f"<p>{escape(each['name'])}: {each['status']}</p>" for each in content["datasets"])
    return f'<!doctype html><meta charset="utf-8">{"".join(lines)}'


def to_pdf(html: str) -> bytes:
    return bytes(import_extra("weasyprint", "pdf").HTML(string=html).write_pdf())
