"""The unit that runs gazed in a graphical session."""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.conftest import program
from tests.service.test_seccomp import confinement
from tests.service.test_systemd import UNITS

UNIT = (UNITS / "user/gazed.service").read_text()
READ_THE_SCREEN = """
import sys
from gazed.client.testing import wait_until
from tests.drivers.video.watching import watching

with watching(sys.argv[1]) as screen:
    wait_until(lambda: screen.snapshots, what="the screen")
"""


def test_it_verifies_without_a_warning(tmp_path):
    (path := tmp_path / "gazed.service").write_text(UNIT.replace("/opt/gazed/bin", str(Path(sys.executable).parent)))
    command = [program("systemd-analyze"), "--user", "verify", "--recursive-errors=no", path]
    result = subprocess.run(command, capture_output=True, text=True, env={"XDG_RUNTIME_DIR": str(tmp_path)})
    assert result.returncode == 0 and "gazed.service" not in result.stderr, result.stderr


@pytest.mark.parametrize(
    ("session", "source"),
    [
        ({"DISPLAY": ":1", "WAYLAND_DISPLAY": "wayland-0"}, ":1"),
        ({"WAYLAND_DISPLAY": "wayland-0"}, "wayland-0"),
        ({}, ""),
    ],
)
def test_the_screen_is_the_sessions_display(session, source):
    shell = shlex.split(re.search(r"^ExecStart=(.*) \\$", UNIT, re.MULTILINE)[1].replace("$$", "$"))
    result = subprocess.run([*shell, "printenv", "GAZED_SCREEN_SOURCE"], capture_output=True, text=True, env=session)
    assert result.stdout.strip() == source and (source or "import-environment" in result.stderr)


def test_an_x_display_is_read_under_the_system_units_filter(xvfb):
    code = confinement(UNIT)
    assert code == confinement((UNITS / "gazed.service").read_text())
    script = f"{textwrap.dedent(code)}{READ_THE_SCREEN}\nimport os; os._exit(0)"
    subprocess.run([sys.executable, "-c", script, xvfb().name], check=True, cwd=UNITS.parent)
