import pytest

from tests.service.devices import Tracker


@pytest.fixture
def tracker():
    with Tracker() as tracker:
        yield tracker
