import asyncio

from gazed.client.testing import FREE_PORTS
from gazed.daemon.config.loading import load_config
from gazed.daemon.health import checkup


def test_the_doctor_opens_no_outlet(isolated, monkeypatch, tmp_path):
    real, parts = checkup.live_service, []

    def live_service(config):
        service = real(config)
        parts.extend(output.name for output in service.core.hub.outputs)
        return service

    monkeypatch.setattr(checkup, "live_service", live_service)
    settings = {**FREE_PORTS, "tracker.driver": "pointer", "lsl.outlet": "true", "recording.folder": tmp_path}
    asyncio.run(checkup.examine(load_config(None, [f"{key}={value}" for key, value in settings.items()])))
    assert "web" in parts and "lsl" not in parts
