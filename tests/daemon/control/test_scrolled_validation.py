"""A head-mounted tracker's validation where poses outline only a part of the picture."""

import cv2
import numpy as np
import pytest

from gazed.client.testing import Daemon
from tests.support import first


def test_the_offset_is_measured_over_a_scrolled_page():
    blocks = np.random.default_rng(0).integers(0, 256, (48, 20, 3), np.uint8)
    page = cv2.imencode(".png", cv2.resize(blocks, (1280, 3072), interpolation=cv2.INTER_NEAREST))[1].tobytes()
    with Daemon("demo") as daemon:
        client = daemon.client
        poses, messages = client.subscribe("pose"), client.subscribe("calibration")
        first(poses, lambda pose: pose.state == "locked")  # The slide show is under way.
        client.show("page", page, rect=(0, -1024, 1280, 3072))
        first(poses, lambda pose: pose.stimulus == "page")
        client.correct((12, -9))
        client.request("validate", points=1)
        results = first(messages, lambda message: message.state != "target").results
    assert (results["offset_x"], results["offset_y"]) == pytest.approx((0, 0), abs=5)
