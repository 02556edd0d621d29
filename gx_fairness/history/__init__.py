"""Run records: writing them, reading them, and what they say over time."""
