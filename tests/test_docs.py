"""The manual's examples run, and its reference is complete."""

import doctest
import importlib
import json
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from examples.adaptive_menu import screenshot
from gazed.client import TOPICS, Map, Stats
from gazed.client.protocol.commands import COMMANDS
from gazed.client.testing import Daemon, private_daemon
from gazed.drivers.simulation.operations import Operations
from gazed.drivers.simulation.pictures import demo_pictures
from tests.conftest import program
from tests.drivers.readers.files import SMI_HEADER, SMI_NAMES
from tests.pictures import peak, spotted
from tests.support import VERSION_1, gazed, write_gaze
from tests.test_package import LAYERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROTOCOL = (ROOT / "docs/protocol.md").read_text()
# Leaves the example through its own `with` blocks, so that an error in closing shows too.
STOP_AFTER = """\
import builtins, itertools
def print(*values, _count=itertools.count(1)):
    builtins.print(*values)
    if next(_count) == {}:
        raise SystemExit
"""


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_protocols_example_messages_have_the_real_fields():
    examples = dict(re.findall(r"^### `([\w.]+)`\n.*?```json\n(.*?)```", PROTOCOL, re.DOTALL | re.MULTILINE))
    for topic, kind in TOPICS.items():
        assert f"`{topic}`" in PROTOCOL
        fields = {
            "t_us": 0,
            "seq": 1,
            "epoch": 1,
            **json.loads(examples["map.saliency" if issubclass(kind, Map) else topic]),
        }
        msgspec.convert(fields, kind)
        real = set(kind.__struct_fields__) - {"pixels"}
        assert set(fields) <= real if kind is Stats else set(fields) == real


def test_the_protocol_lists_every_command_argument_and_error_code():
    for name, kind in COMMANDS.items():
        row = next(line for line in PROTOCOL.splitlines() if re.match(rf"\| [^|]*`{name}`[^|]*(\|[^|]*){{3}}\|$", line))
        assert all(f"`{argument}`" in row for argument in kind.__struct_fields__), name
    request = next(json.loads(block) for block in blocks(PROTOCOL, "json") if '"cmd"' in block)
    msgspec.convert(request, COMMANDS[request["cmd"]])
    source = "".join(path.read_text() for path in (ROOT / "daemon").rglob("*.py"))
    assert all(f"`{code}`" in PROTOCOL for code in re.findall(r'(?:RequestError|failure)\(\s*"(\w+)"', source))


def printed(code, folder, lines=None):
    """Run an example, which must raise nothing. One that never ends is stopped after it has printed these lines."""
    if lines:
        code = STOP_AFTER.format(lines) + code
    result = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, ""), code
    return result.stdout


def python_examples(page):
    return blocks((ROOT / page).read_text(), "python")


def addressed(code, daemon):
    return code.replace("tcp://127.0.0.1:7470", daemon.address).replace("Client()", f"Client({daemon.address!r})")


@pytest.fixture
def on_demo(tmp_path):
    """Runs an example against a demo of its own, and returns what it printed."""
    with Daemon("demo") as daemon:
        yield lambda code, lines=None: printed(addressed(code, daemon), tmp_path, lines)


def demo_slides():
    return {**demo_pictures(), Operations.id: Operations().at(0).rgb}


def is_on_a_demo_picture(name, x, y):
    height, width, _ = demo_slides()[name].shape
    return -0.5 <= float(x) <= width and -0.5 <= float(y) <= height


def test_the_readmes_example_prints_fixations_on_the_demos_pictures(on_demo):
    (code,) = python_examples("README.md")
    fixations = [line.split() for line in on_demo(code, lines=3).splitlines()]
    assert len(fixations) == len(set(map(tuple, fixations))) == 3
    assert all(is_on_a_demo_picture(*fixation) for fixation in fixations), fixations


def test_the_protocols_example_prints_a_picture_whose_map_sums_to_1(on_demo):
    (code,) = python_examples("docs/protocol.md")
    assert on_demo(code) in [f"{name} 1\n" for name in demo_slides()]


def test_the_blocking_clients_example_prints_a_cell_of_a_map(on_demo, tmp_path):
    (tmp_path / "menu.png").write_bytes(screenshot())
    code, _ = python_examples("docs/clients.md")
    output = on_demo(code + "print(*message.shape)")
    found = re.fullmatch(
        r"(?:looking at [-\d.]+ [-\d.]+\n)?the most salient unseen cell is \((\d+), (\d+)\)\n(\d+) (\d+)\n", output
    )
    assert found, output
    row, column, rows, columns = map(int, found.groups())
    assert row < rows and column < columns


def test_the_asyncio_example_prints_fixations_until_one_ends(on_demo):
    _, code = python_examples("docs/clients.md")
    fixations = [line.split() for line in on_demo(code).splitlines()]
    assert [phase for phase, *_ in fixations] in (["start", "end"], ["end"])
    assert all(place == ["None"] * 3 or is_on_a_demo_picture(*place) for _, *place in fixations), fixations


def test_the_regions_example_prints_the_region_that_is_dwelt_on(tmp_path):
    (code,) = python_examples("docs/statistics.md")
    (tmp_path / "menu.png").write_bytes(screenshot())
    given = "import pathlib\nfrom gazed.client import Client\npng_bytes = pathlib.Path('menu.png').read_bytes()\n"
    with private_daemon() as daemon, ThreadPoolExecutor() as pool:
        output = pool.submit(printed, given + addressed(code, daemon), tmp_path, lines=1)
        daemon.look_at("buy", ms=1000)
        assert output.result() == "selected buy\n"


def test_the_push_clients_samples_are_published(tmp_path):
    code, _ = python_examples("docs/trackers.md")
    (tmp_path / "my_sdk.py").write_text("def samples():\n    return [(640, 512, 3.5), (None, None, None)]\n")
    with Daemon("run", settings={"tracker.driver": "push", "tracker.pupil_unit": "mm"}) as daemon:
        with daemon.client.subscribe("gaze") as gaze:
            printed(addressed(code, daemon), tmp_path)
            found, lost = gaze.receive(10), gaze.receive(10)
        assert (found.screen_x, found.screen_y, found.pupil, lost.valid) == (640, 512, 3.5, False)
        assert daemon.client.status()["pupil_unit"] == "mm"


def test_the_example_driver_is_found_by_its_entry_point_and_publishes(tmp_path):
    _, code = python_examples("docs/trackers.md")
    assert len(code.splitlines()) <= 30
    (tmp_path / "gazed_acme.py").write_text(code)
    project = next(block for block in blocks((ROOT / "docs/trackers.md").read_text(), "toml") if "[project]" in block)
    ((name, target),) = tomllib.loads(project)["project"]["entry-points"]["gazed.trackers"].items()
    (installed := tmp_path / "gazed_acme-1.0.dist-info").mkdir()  # As pip would leave it.
    (installed / "METADATA").write_text("Name: gazed-acme\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[gazed.trackers]\n{name} = {target}\n")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    settings = {"tracker.driver": name, "tracker.port": address[1]}
    with (
        Daemon("run", settings=settings, environment={"PYTHONPATH": str(tmp_path)}) as daemon,
        daemon.client.subscribe("gaze") as gaze,
        socket.socket(type=socket.SOCK_DGRAM) as acme,
    ):
        acme.sendto(b"nonsense", address)
        acme.sendto(b"1250000 640.5 512.0 3.1", address)
        sample, status = gaze.receive(10), daemon.client.status()
    assert (sample.screen_x, sample.screen_y, sample.pupil) == (640.5, 512, 3.1)
    assert (status["pupil_unit"], status["counts"]["tracker.garbled"]) == ("mm", 1)


def test_the_readers_example_prints_each_sample_and_no_warning(tmp_path):
    (code,) = python_examples("docs/files.md")
    rows = "".join(f"{1_000_000 + 20_000 * i}\tSMP\t1\t{100 + i}\t200\n" for i in range(3))
    (tmp_path / "P01 Samples.txt").write_text(f"{SMI_HEADER}{SMI_NAMES}\n{rows}")
    output = printed(code, tmp_path)
    assert re.findall(r"^Sample\(.*? x=([\d.]+), y=([\d.]+)", output, re.MULTILINE) == [
        (f"{x}.0", "200.0") for x in (100, 101, 102)
    ]
    assert output.endswith("\n[]\n")


def test_the_models_example_finds_a_lone_target():
    (code,) = python_examples("docs/models.md")
    names = {"rgb": spotted((320, 240)), "history_xy": [(160, 120)], "width": 320, "height": 240}
    exec(code, names)
    assert peak(names["saliency"]) == pytest.approx((0.75, 0.3), abs=0.05)
    assert names["after"].shape == names["saliency"].shape and names["after"].sum() == pytest.approx(1, abs=1e-4)


def test_exported_tables_open_in_pandas_and_pymovements(tmp_path):
    gazed("export", write_gaze(tmp_path / "in.csv", 100), "-o", tmp_path / "tables")
    code = "\n".join(python_examples("docs/analysis.md")) + "print(list(fixations.duration_ms))"
    assert printed(code, tmp_path).endswith(f"5 fixations by I-VT\n{[380.0] * 5}\n")


def test_the_example_tests_pass(tmp_path):
    program("chromium")
    shutil.copy(VERSION_1, tmp_path / "session.mcap")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "test_ui.py").write_text("\n".join(blocks((ROOT / "docs/testing.md").read_text(), "python")))
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "test_ui.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0 and "3 passed" in result.stdout, result.stdout


def test_the_docstring_examples_hold():
    paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py") if ">>>" in path.read_text()]
    modules = [".".join(("gazed", *path.relative_to(ROOT).with_suffix("").parts)) for path in paths]
    assert {doctest.testmod(importlib.import_module(module)).failed for module in modules} == {0}
