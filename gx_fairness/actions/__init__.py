"""Checkpoint actions."""
