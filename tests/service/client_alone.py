"""`make test-client` runs this where only gazed-client is installed, with the daemon's `gazed` command on PATH."""

import asyncio
import struct
from importlib.util import find_spec

import numpy as np
import pytest

from gazed.client import AsyncClient, Client, Region

BMP_HEADER = struct.pack("<2sI4xIIHHHH", b"BM", 0, 26, 12, 64, 48, 1, 24)
PICTURE = BMP_HEADER + np.random.default_rng(0).bytes(64 * 48 * 3)


def test_both_clients_work_with_only_their_own_dependencies(gazed_daemon):
    assert not find_spec("gazed.cli")
    daemon = gazed_daemon()
    with (
        Client(timeout_s=20) as gazed,
        gazed.subscribe("map.saliency") as maps,
        gazed.subscribe("fixation") as fixations,
    ):
        gazed.show("noise", image=PICTURE, rect=np.array([0, 0, 640, 480]), regions=[Region("corner", (0, 0, 32, 24))])
        assert maps.receive(20).array.sum() == pytest.approx(1, abs=1e-4)
        daemon.look_at("corner", ms=300)
        fixation = fixations.receive(20)
        assert (fixation.x, fixation.y) == pytest.approx((160, 120))

    async def shown():
        async with AsyncClient(timeout_s=20) as gazed:
            return (await gazed.latest("stimulus")).stimulus

    assert asyncio.run(shown()) == "noise"
