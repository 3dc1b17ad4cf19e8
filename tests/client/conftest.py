import pytest

from gazed.client.testing import private_daemon
from tests.client.sites import served


@pytest.fixture
def site(tmp_path):
    with served(tmp_path) as site:
        yield site


@pytest.fixture(scope="module")
def daemon():
    with private_daemon() as daemon:
        yield daemon
