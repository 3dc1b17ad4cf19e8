"""Follows docs/service.md on a booted Debian system, with the commands read from the page. `make test-service` runs it.

The tests share one machine and build on each other, as the page's steps do.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

from gazed.client.testing import wait_until
from tests.service.booted.machine import ROOT, booted

pytestmark = pytest.mark.timeout(3600)
PAGE = (ROOT / "docs/service.md").read_text()
GAZED = "/opt/gazed/bin/gazed"
LAB = "GAZED_CONTROL=ipc:///run/gazed-lab/control"
# Prints where the saliency map of a picture with one spot peaks.
SHOW_A_SPOT = """
from gazed.client import Client
from gazed.models.images import encode_png
from tests.pictures import peak, spotted

with Client(timeout_s=60) as gazed:
    maps = gazed.subscribe("map.saliency")
    gazed.request("show", id="spot", image=encode_png(spotted((640, 480))), rect=(0, 0, 640, 480))
    print(*peak(maps.receive(120).array))
"""


def quoted(words):
    """The page's first code block or `code` span that holds these words."""
    return next(
        block or span for block, span in re.findall(r"```\w+\n(.*?)```|`(.*?)`", PAGE, re.S) if words in block + span
    )


def write(machine, path, text):
    machine.run(f"mkdir -p {Path(path).parent}; cat >{path} <<'END'\n{text}\nEND", "root")


def unit(machine, name, field):
    return machine.run(f"systemctl show --value -p {field} {name}")


def valid_gaze(machine, environment=""):
    """The positions in 50 samples."""
    lines = machine.run(f"{environment} timeout 60 {GAZED} watch gaze -n 50").splitlines()
    return [(gaze["x"], gaze["y"]) for gaze in map(json.loads, lines) if gaze["valid"]]


def record(machine):
    """Record at least 50 samples, and return the file's path."""
    machine.run(f"{GAZED} ctl record_start p01")
    valid_gaze(machine)
    return Path(json.loads(machine.run(f"{GAZED} ctl record_stop"))["path"])


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    image = subprocess.check_output([Path(__file__).with_name("image.sh")], text=True).strip()
    folder = tmp_path_factory.mktemp("machine")
    print(f"The guest's warnings are in {folder}/console.log")
    with booted(image, folder) as machine:
        yield machine


def test_it_installs_and_starts(machine):
    install = quoted("python3.14 -m venv").replace(" .\n", f" {quoted('.[deep]')}\n")
    machine.run(install)
    machine.run(quoted("fetch deep"))
    machine.run(quoted("usermod").replace("USER", "admin"))
    assert unit(machine, "gazed", "ActiveState") == "active" and unit(machine, "gazed", "UnitFileState") == "enabled"
    assert machine.run(f"stat -c %U /proc/{unit(machine, 'gazed', 'MainPID')}") == "gazed"
    assert "ready: control tcp://127.0.0.1:7470" in machine.run(quoted("journalctl"))


def test_gaze_flows_from_a_tracker_at_the_default_address(machine):
    machine.run(f"sudo systemd-run --unit tracker {GAZED} simulate")
    assert len(valid_gaze(machine)) > 25


def test_a_recording_is_for_the_group_alone_and_reads_back(machine):
    path = record(machine)
    assert path.parent == Path(quoted("/recordings"))
    assert machine.run(f"stat -c '%a %G' {path}") == "640 gazed"
    assert int(machine.run(f"{GAZED} export {path} -o ~/tables >&2; wc -l <~/tables/gaze.csv")) > 50
    assert unit(machine, "gazed", "NRestarts") == "0"


def test_the_watchdog_replaces_a_daemon_that_stands_still(machine):
    pid = unit(machine, "gazed", "MainPID")
    machine.run("sudo systemctl kill --signal STOP gazed")
    machine.run(f"timeout 20 tail --pid {pid} -f /dev/null")
    machine.run("timeout 60 sh -c 'until systemctl is-active gazed; do sleep 1; done'")
    assert "Watchdog timeout (limit 10s)" in machine.run(quoted("journalctl"))
    assert len(valid_gaze(machine)) > 25 and unit(machine, "gazed", "NRestarts") == "1"


def test_it_records_elsewhere_once_the_unit_allows_it(machine):
    machine.run(quoted("install -d").replace("FOLDER", "/srv/study"))
    write(
        machine,
        "/etc/systemd/system/gazed.service.d/override.conf",
        quoted("ReadWritePaths").replace("FOLDER", "/srv/study"),
    )
    write(machine, "/etc/gazed/config.toml", '[recording]\nfolder = "/srv/study"')
    machine.run("sudo systemctl daemon-reload; sudo systemctl restart gazed")
    assert record(machine).parent == Path("/srv/study")


def test_a_second_station_serves_the_group_on_its_sockets_with_deep(machine):
    sockets = quoted("[web]").replace("/run/gazed/", "/run/gazed-lab/")
    write(machine, "/etc/gazed/lab.toml", f'{sockets}[tracker]\ndriver = "pointer"\n[saliency]\nmodel = "deep"')
    machine.run(quoted("gazed@NAME").replace("NAME", "lab"))
    machine.run(f"export {LAB}; {GAZED} ctl point at=[400,300]")
    assert valid_gaze(machine, LAB) == [(400, 300)] * 50
    peak = machine.run(f"{LAB} /opt/gazed/bin/python - <<'END'\n{SHOW_A_SPOT}\nEND")
    assert list(map(float, peak.split())) == pytest.approx([0.75, 0.3], abs=0.05)
    status = json.loads(machine.run(f"{LAB} {GAZED} status"))
    assert (status["station"], status["model"]) == ("lab", "deep")
    path = json.loads(machine.run(f"{LAB} {GAZED} ctl record_start"))["path"]
    assert path.startswith(quoted("/var/lib/gazed-NAME").replace("NAME", "lab"))
    assert len(valid_gaze(machine)) > 25 and unit(machine, "gazed@lab", "NRestarts") == "0"

    machine.run("sudo systemctl stop gazed@lab tracker")
    assert unit(machine, "gazed@lab", "Result") == "success"


def test_the_service_and_the_doctor_reach_a_serial_port_and_a_camera(machine):
    machine.run("sudo modprobe vivid; sudo udevadm settle")  # The kernel's virtual camera, plugged in after the start.
    devices = (
        '[tracker]\naddress = "serial:///dev/ttyUSB0"\n[camera]\nsource = "/dev/video0"\ngaze_area_px = [752, 480]'
    )
    write(machine, "/etc/gazed/config.toml", devices)
    machine.run("sudo systemctl restart gazed")
    wait_until(lambda: b"ET_" in machine.serial.read_bytes(), 300, "the handshake")
    wait_until(lambda: json.loads(machine.run(f"{GAZED} status"))["counts"].get("pipeline.frames"), 300, "a frame")

    machine.run("sudo systemctl stop gazed")
    sent = machine.serial.stat().st_size
    findings = machine.run(quoted("doctor --config").strip() + " || true")  # No tracker answers.
    assert "ok    recording" in findings and not re.search("cannot be opened|denied", findings), findings
    assert machine.serial.stat().st_size > sent


def test_curve_admits_the_listed_key(machine):
    machine.run(quoted("gazed keys"))
    write(machine, "/etc/gazed/config.toml", quoted("allowed_keys"))
    machine.run("sudo systemctl restart gazed")
    keys = "--secret-key /etc/gazed/keys/laptop.key_secret --server-key /etc/gazed/keys/server.key"
    assert json.loads(machine.run(f"sudo {GAZED} status {keys}"))["station"] == "default"
