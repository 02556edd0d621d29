"""Checkpoint actions."""

# GX's import ends by importing the modules here, so none of them may be half loaded by then.
import great_expectations  # noqa: F401
