"""Users' text, made fit for one line of any output."""

from unicodedata import east_asian_width

from gx_fairness.core.errors import CONTROL


def printable(text: object) -> str:
    """Return the text with a mark for each control character but tabs and line breaks."""
    return CONTROL.sub(lambda found: "\t" if found[0] == "\t" else "\ufffd", str(text))


def clip(text: object, width: int) -> str:
    """Return one line in the room of `width` Latin letters. It keeps both ends, as names differ.

    >>> clip("abcdefghij", 7), clip("日本語日本語", 7), clip("abc", 7)
    ('abc…hij', '日…語', 'abc')
    """
    line = " ".join(printable(text).split())
    if 2 * len(line) <= width:  # it fits even if every letter is wide
        return line
    sample = line if len(line) <= 2 * width else line[:width] + line[-width:]
    room = sum(1 + (each in "MWЖШЩ" or east_asian_width(each) in "WF") for each in sample)
    if room <= width:
        return line
    half = max((width - 1) * len(sample) // room // 2, 1)
    return f"{line[:half]}…{line[-half:]}"
