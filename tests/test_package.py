"""What each distribution installs, alone and beside the other."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import FREE_PORTS

ROOT = Path(__file__).parents[1]
LAYERS = ("client", "models", "drivers", "daemon", "analysis", "cli")
UI = """
import gazed.client

def test_ui(gazed_daemon):
    print(gazed.client.__file__)
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy, since a build leaves files behind."""
    folder = tmp_path_factory.mktemp("checkout") / "gazed"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "node_modules", "tests", "docs")
    return shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)


@pytest.fixture(scope="module")
def wheels(checkout, tmp_path_factory):
    def build(folder):
        out = tmp_path_factory.mktemp("wheel")
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", out, folder)
        return next(out.glob("*.whl"))

    return {"gazed": build(checkout), "gazed-client": build(checkout / "client")}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


class Environment:
    """A scratch one, which borrows our dependencies but neither our gazed nor our pytest plugins."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, folder / "bin/python"
        self.site = next(folder.glob("lib/*/site-packages"))
        (folder / "borrowed").mkdir()
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if "gazed" not in path.name and path.suffix != ".dist-info":
                (folder / "borrowed" / path.name).symlink_to(path)
        (self.site / "borrowed.pth").write_text(f"{folder / 'borrowed'}\n")

    def run(self, *arguments):
        return run(self.python, *arguments, cwd=self.folder)

    def install(self, wheel):
        self.run("-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", wheel)

    def uninstall(self, name):
        self.run("-m", "pip", "uninstall", "--yes", name)

    def check_client(self):
        """It imports, and pytest finds its fixture. Return its folder."""
        (self.folder / "test_ui.py").write_text(UI)
        return Path(self.run("-m", "pytest", "-qs", "test_ui.py").splitlines()[0]).parent.relative_to(self.site)


def test_the_wheels_hold_every_source_and_share_no_file(checkout, wheels):
    sources = [path for folder in (*LAYERS, "systemd") for path in (checkout / folder).rglob("*") if path.is_file()]
    whole = {f"gazed/{path.relative_to(checkout)}" for path in sources}
    whole -= {"gazed/client/pyproject.toml", "gazed/client/gazed-client.pth"}
    whole = {name for name in whole if not name.startswith("gazed/client/js/")}  # gazed.js is built from these.
    assert contents(wheels["gazed"]) == whole
    client = {f"gazed-client/{name}" for name in whole if name.startswith("gazed/client/")}
    assert contents(wheels["gazed-client"]) == {*client, "gazed-client.pth"}


def test_gazed_runs_its_demo_after_the_client_has_come_and_gone(wheels, tmp_path):
    environment = Environment(tmp_path)
    environment.install(wheels["gazed"])
    environment.install(wheels["gazed-client"])
    assert environment.check_client() == Path("gazed/client")
    environment.uninstall("gazed-client")
    assert environment.check_client() == Path("gazed/client")
    assert " Hz" in environment.run("bin/gazed", "demo", "--seconds=3", *FREE_PORTS)


def test_the_client_is_whole_and_typed_after_gazed_has_come_and_gone(wheels, tmp_path):
    environment = Environment(tmp_path)
    environment.install(wheels["gazed-client"])
    environment.install(wheels["gazed"])
    assert environment.check_client() == Path("gazed/client")
    environment.uninstall("gazed")
    assert environment.check_client() == Path("gazed-client/gazed/client")
    shutil.copy(ROOT / "tests/client/typed_use.py", tmp_path)
    run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        environment.python,
        "typed_use.py",
        cwd=tmp_path,
    )
