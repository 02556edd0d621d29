"""All that is known of the results of earlier releases. Nothing else reads text for its meaning.

An upgrade only adds keys, so a stored result opens whole.
"""

import ast
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from gx_fairness.core.notes import note, remark
from gx_fairness.results.kind import known_kinds

Stored = dict[str, Any]
_TEST = re.compile(r"(.+?) (?:(IS|IS NOT) NULL|(IN|NOT_IN) \((.*)\)|(==|!=|<=|>=|<|>) (.*))", re.S)
# The unit and the comparison of a check of rates, by its symbol, and of other checks by family.
_BY_SYMBOL = {
    "ψ": ("points", "difference"),
    "ψ_indep": ("points", "difference"),
    "ε": ("log_ratio", "log_ratio"),
    "ratio": ("ratio", "ratio"),
    "distance": ("points", "distance"),
    "γ": ("plain", "weighted_distance"),
    "MI": ("plain", "information"),
}
_BY_FAMILY = {
    "auc_gap": ("plain", "difference"),
    "calibration_gap": ("points", "pair"),
    "drift": ("points", None),
    "worse_off": ("points", None),
    "shares": ("due_share", None),
    "presence": ("count", None),
    "proxy": ("share", None),
}
_UNITS = {"relative": "share", "standardized": "deviations"}


def upgrade_record(record: Any) -> Any:
    """Return a stored record in today's form. What is damaged is left to the check of its shape."""
    try:
        stored, repair = record["results"], record.get("repair")
        is_unchained = isinstance(record["time"], str) and "digest" not in record
        if is_unchained and (record.get("error") or any(e["verdict"] == "error" for e in stored)):
            record = {**record, "errors_may_quote_data": True}
        if all(not isinstance(result, dict) or "notes" in result["details"] for result in stored):
            return record
        columns = record.get("data", {}).get("columns", {})
        record = {**record, "results": [upgrade(result, columns, stored) for result in stored]}
        if repair:
            after = [upgrade(result, columns, stored) for result in repair["results"]]
            is_text = repair["status"] == "skipped"
            notes = [note("recorded", text=repair["summary"])] if is_text else []
            details = {"notes": notes, **repair["details"]}
            record["repair"] = {**repair, "results": after, "details": details}
        if evaluation := record.get("evaluation"):
            # After its first sentence, a note may quote the counts of subgroups.
            public = (text.split(". ")[0].rstrip(".") + "." for text in evaluation["notes"])
            record["evaluation"] = {"public_notes": list(dict.fromkeys(public)), **evaluation}
    except (KeyError, TypeError, AttributeError):
        pass
    return record


def upgrade(result: Any, columns: Collection[str] = (), others: Sequence[Any] = ()) -> Any:
    """Return a stored result in today's form. What is damaged is left to the check of its shape.

    Args:
        columns: Those of the data, by which a condition on two columns is known.
        others: The results of the same record.
    """
    try:
        if "notes" in result["details"]:
            return result
        details = {"kind": _family(result), **result["details"]}
        if "measure" in details:
            details["measure"] = details["measure"] | _unit_and_comparison(details)
            if "condition" not in details and (text := details["settings"].get("row_condition")):
                details["condition"] = _tree(text, columns, _values_with_commas(others))
                details["is_condition_inferred"] = True
                if written := _as_written(text):
                    details["reworded_settings"] = {"row_condition": written}
            if "segments" in details:
                details["segments"] = list(map(_with_notes, details["segments"]))
        return {**result, "details": _with_notes(details)}
    except (KeyError, TypeError, AttributeError):
        return result


def _family(result: Stored) -> str:
    """Return the family of a result of 0.1.0, which named none."""
    if not result.get("is_fairness", True):
        return "builtin"
    return known_kinds()[result["type"]].family if result["type"] in known_kinds() else "rates"


def _unit_and_comparison(details: Stored) -> Stored:
    family, settings = str(details.get("segment_kind", details["kind"])), details["settings"]
    unit, comparison = _BY_FAMILY.get(
        family, (_UNITS.get(settings.get("scale", ""), "plain"), None)
    )
    if family == "rates":
        unit, comparison = _BY_SYMBOL.get(details["measure"]["symbol"], ("plain", None))
    elif family == "adjusted_gap" and not settings.get("value_column"):
        unit = "points"
    elif family == "value_gap":
        comparison = {"absolute": "difference", "relative": "relative"}.get(settings["scale"])
        if settings["statistic"] not in ("mean", "median") or comparison is None:
            comparison = "pair"
    return {"unit": unit, "comparison": comparison}


def _with_notes(details: Stored) -> Stored:
    """Add as data what was only a sentence or a name. A sentence is kept as a note of text."""
    added: Stored = {"notes": [remark(text) for text in details.get("remarks", [])]}
    if details.get("needs_baseline"):
        added["reason"] = note("no_baseline")
    elif details.get("verdict") == "unmeasurable":  # its summary ends with the remarks
        added |= {"reason": note("recorded", text=details["summary"]), "notes": []}
    if "unjudged" in details:
        added["objection"] = note("recorded", text=details["unjudged"])
    added["absent"] = [row | {"size": None} for row in details.get("shares", []) if not row["size"]]
    gone = [row["name"] for row in details.get("lost", []) if not row["size"]]
    absent = {
        "absent": details.get("vanished", gone),
        "perhaps_absent": details.get("absent_by_chance", []),
    }
    for key, names in absent.items():
        if names:  # nobody knows how large they were, so they count as small
            added[key] = [{"name": name, "labels": {}, "size": 1} for name in names]
    if changed := [row for row in details.get("subgroups", []) if "change" in row]:
        most = max(changed, key=lambda row: abs(row["change"]))["name"]
        added |= {"moved": details.get("drifted") or most, "moved_most": most}
    events = details.get("monitor", {}).get("events", [])
    if any(text.startswith("An alarm ended") for text in events):
        details = details | {"monitor": details["monitor"] | {"has_ended_alarm": True}}
    if scan := details.get("scan"):
        is_whole = set(scan["left_out"].values()) <= {"one value only"}
        unseen = scan["is_cut_short"] or scan["thinly_known"] or scan["uncrossed"]
        added["is_partial"] = bool(unseen or not is_whole)
    return added | details


def _values_with_commas(results: Sequence[Any]) -> list[str]:
    """Return the values that conditions compare with, and that a list's text would cut in two."""
    texts = (str(result["details"].get("settings", {}).get("row_condition")) for result in results)
    return [
        found
        for text in texts
        for found in re.findall(r"[=!]= (.*?, .*?)(?: AND | OR |\)*$)", text)
    ]


def _tree(text: str, columns: Collection[str], whole: Sequence[str]) -> Stored:
    """Return a row condition from GX's words for it. Where they leave a doubt, it is opaque.

    >>> _tree("job IN (Sales, retail, Pilot)", [], ["Sales, retail"])["parameter"]
    ['Sales, retail', 'Pilot']
    >>> _tree("age > tenure", ["age", "tenure"], [])["type"]
    'pass_through'
    """
    if text.startswith("(") and text.endswith(")"):
        for word in ("OR", "AND"):
            if len(parts := _split(text[1:-1], f" {word} ")) > 1:
                conditions = [_tree(part, columns, whole) for part in parts]
                return {"type": word.lower(), "conditions": conditions}
        return _tree(text[1:-1], columns, whole)
    if written := _as_written(text):
        return {"type": "pass_through", "pass_through_filter": written}
    test = _TEST.fullmatch(text)
    if not test or (columns and test[1] not in columns) or test[6] in columns:
        return {"type": "pass_through", "pass_through_filter": text}
    if test[2]:
        return {"type": "nullity", "column": {"name": test[1]}, "is_null": test[2] == "IS"}
    values = "|".join([*map(re.escape, whole), ".+?"])
    parameter = re.findall(f"({values})(?:, |$)", test[4]) if test[3] else test[6]
    comparison = {"operator": test[3] or test[5], "parameter": parameter}
    return {"type": "comparison", "column": {"name": test[1]}, **comparison}


def _as_written(text: str) -> str | None:
    """Return the user's own text of a condition for the engine, which GX's words wrap."""
    with suppress(ValueError, SyntaxError):
        if text.startswith("PassThrough("):
            return str(ast.literal_eval(text.removeprefix("PassThrough")))
    return None


def _split(text: str, word: str) -> list[str]:
    """Split the text at each word that stands outside brackets."""
    parts: list[str] = []
    for piece in text.split(word):
        if parts and parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += word + piece
        else:
            parts.append(piece)
    return parts
