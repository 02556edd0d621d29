"""Pure functions of counts, with their intervals and verdicts."""
