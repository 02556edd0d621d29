"""`python -m gx_fairness.cli` is the same as `gx-fairness`."""

from gx_fairness.cli.app import main

if __name__ == "__main__":
    main()
