"""`schema`."""

import json
import sys

from gx_fairness.config.schema import config_schema


def schema() -> None:
    """Print the JSON Schema of the config file, for editors."""
    sys.stdout.write(json.dumps(config_schema(), indent=1) + "\n")
