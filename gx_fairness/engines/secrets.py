"""Keeping passwords out of messages."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

SECRET_NAME = re.compile("pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)


def hide(text: str, secrets: Iterable[str | None]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelling, "***")
    return text
