"""Fairness expectations in Data Docs, masked. GX escapes next to nothing, so all is done here."""

import html
from typing import Any

from great_expectations.render import RenderedStringTemplateContent
from great_expectations.render.renderer.renderer import renderer

from gx_fairness.core.text import clip, printable
from gx_fairness.gx_compat.plugin import leave_description_to_renderer
from gx_fairness.gx_compat.validation import error_message
from gx_fairness.privacy.mask import DEFAULT_MASK_BELOW, mask_alone
from gx_fairness.results.kind import KINDS
from gx_fairness.results.result import Result
from gx_fairness.views.drawing import Exhibit
from gx_fairness.views.exhibits import exhibit
from gx_fairness.views.requirements import columns_read, requirement
from gx_fairness.views.summary import summary
from gx_fairness.views.words import value_of

# Under this key, the `meta` of GX's stored result says what came of a repair.
REPAIR_KEY = "gx_fairness_repair"
_MOST_ROWS = 40
_FIGURE = 'style="text-align: right; white-space: nowrap"'

leave_description_to_renderer(KINDS)


def condition_text(condition: Any) -> str:
    """Return a row condition in GX's words, or as it was written if it is for the engine."""
    return getattr(condition, "pass_through_filter", None) or repr(condition)


class Rendered:
    """A mixin: GX registers these renderers for every expectation that inherits them."""

    @classmethod
    @renderer(renderer_type="renderer.prescriptive")
    def _prescriptive_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> list[RenderedStringTemplateContent]:
        configuration = configuration or result.expectation_config
        settings, expectation = dict(configuration.kwargs), configuration.to_domain_obj()
        if settings.get("row_condition") is not None:
            settings["row_condition"] = condition_text(expectation.row_condition)
        name = f"{settings['name']}: " if isinstance(settings.get("name"), str) else ""
        asks = expectation.description or name + requirement(configuration.type, settings)
        return [_block(_text(" ".join([asks, *columns_read(settings)])))]

    @classmethod
    @renderer(renderer_type="renderer.diagnostic.observed_value")
    def _diagnostic_observed_value_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> str:
        if not (shown := _masked(result)):
            return "–"
        if shown.value is None:
            return _text(shown.verdict)
        value = "infinite" if shown.value == "inf" else value_of(shown)
        return _text(f"{value} (inconclusive)" if shown.verdict == "inconclusive" else value)

    @classmethod
    @renderer(renderer_type="renderer.diagnostic.unexpected_statement")
    def _diagnostic_unexpected_statement_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> list[Any]:
        """In place of GX's, which prints the traceback, and so column names, as HTML."""
        if message := error_message(result):
            return [_block(f"<strong>Error:</strong> {_text(message)}", "p")]
        shown = _masked(result)
        blocks = [_block(_text(clip(summary(shown), 1000)), "p")] if shown else []
        if repair := (result.meta or {}).get(REPAIR_KEY):
            blocks.append(_block(f"<strong>Repair:</strong> {_text(repair)}", "p"))
        return blocks

    @classmethod
    @renderer(renderer_type="renderer.diagnostic.unexpected_table")
    def _diagnostic_unexpected_table_renderer(
        cls, configuration: Any = None, result: Any = None, *_: Any, **__: Any
    ) -> list[Any] | None:
        if not ((shown := _masked(result)) and (drawn := exhibit(shown))):
            return None
        return [*map(_chart, filter(None, [drawn.chart(_MOST_ROWS)])), _table(drawn)]


def _masked(outcome: Any) -> Result | None:
    """Return GX's result as ours, masked by any `mask_below` in the expectation's `meta`."""
    if not (details := outcome.result.get("details")):
        return None
    configuration = outcome.expectation_config
    stored = {"type": configuration.type, "success": bool(outcome.success), **outcome.result}
    result = Result.model_validate(stored | {"verdict": details["verdict"]})
    return mask_alone(result, int((configuration.meta or {}).get("mask_below", DEFAULT_MASK_BELOW)))


def _table(exhibit: Exhibit) -> Any:
    head = "".join(f"<th {_FIGURE}>{_text(name)}</th>" for name in exhibit.columns)
    withheld = [[name, *["masked"] * len(exhibit.columns)] for name in exhibit.masked]
    body = "".join(
        f"<tr><td>{_text(name)}</td>"
        + "".join(f"<td {_FIGURE}>{_text(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in exhibit.rows(_MOST_ROWS) + withheld
    )
    rest = len(exhibit.entries) - _MOST_ROWS
    order = _text(exhibit.order.capitalize())
    note = f"<caption>{order}; {rest:,} more are in the result.</caption>" if rest > 0 else ""
    table = f"{note}<thead><tr><th>{exhibit.heading}</th>{head}</tr></thead><tbody>{body}</tbody>"
    return _block(f'<table class="table table-sm small fairness">{table}</table>', "div")


def _chart(svg: str) -> Any:
    fitted = svg.replace("<svg", '<svg style="max-width: 100%; height: auto"', 1)
    # GX turns a line break into <br>, which ends an SVG.
    return _block(fitted.replace("\n", " ").replace("$", "&#36;"), "div")


def _text(text: str) -> str:
    """GX reads `$name` in a template as a parameter."""
    return html.escape(printable(text)).replace("$", "&#36;")


def _block(markup: str, tag: str = "span") -> RenderedStringTemplateContent:
    styling = {"styles": {"overflow-wrap": "anywhere"}}
    return RenderedStringTemplateContent(
        string_template={"template": markup, "tag": tag, "styling": styling}
    )
