import os

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx
import pytest

from tests.support import REAL_DATA, load_real, quiet


@pytest.fixture
def context():
    return quiet(gx.get_context(mode="ephemeral"))


@pytest.fixture(params=REAL_DATA)
def real(request):
    return load_real(request.param)


@pytest.fixture
def adult():
    return load_real("adult")


@pytest.fixture
def bank():
    return load_real("bank")


@pytest.fixture
def compas():
    return load_real("compas")
