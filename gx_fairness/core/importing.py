"""Importing GX in a program that may have several threads."""

from importlib import import_module


def wait_for_gx() -> None:
    """Import GX, which has to come before the import of any module of ours that needs it.

    GX's import ends by importing those modules. If another thread had begun one, each would wait
    for the other, and Python would break off before our checks and actions are registered.
    """
    import_module("great_expectations")
