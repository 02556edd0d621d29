"""The only code that touches rows: rows to counts, and a plan to rows."""
