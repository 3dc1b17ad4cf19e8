import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command sets it. Spinning threads starve the other tests.
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # Likewise, as the daemon sets it.
# Where bytecode is not kept, each of some hundred daemons and commands would compile all of gazed again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.setdefault("NODE_COMPILE_CACHE", f"{sys.prefix}/node-cache")  # Likewise for each start of Playwright.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

UNUSED_FEATURES = (
    # The address bar's menus are web pages, which take half of the CPU time of a start.
    "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "SpareRendererForSitePerProcess",
    # This list replaces Playwright's own, which has these.
    "AimEnabled", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "LensOverlay", "MediaRouter",
    "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding", "PreconnectToSearch",
)  # fmt: skip


# These only compute. The others have cameras and trackers that run in real time, and fail if they are starved.
PATIENT = "tests/models/", "tests/analysis/", "tests/drivers/re", "tests/test_package", "tests/daemon/test_filmed_pages"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if os.geteuid() != 0 or not item.nodeid.startswith(PATIENT):  # Only root can take a priority back.
        return (yield)
    before = os.getpriority(os.PRIO_PROCESS, 0)
    os.nice(10)
    try:
        return (yield)
    finally:
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, 0, before)


def unavailable(reason):
    """Skip for want of data or a system package, except in CI, which has them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        unavailable("needs the third-party data sets in ../shared/data")
    return folder


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or unavailable(f"needs the program {name}")


@pytest.fixture(scope="session")
def isolated():
    """For what discovers peers or listens on every interface."""
    links = subprocess.check_output([program("ip"), "-brief", "link", "show", "up"], text=True)
    if [line.split()[0] for line in links.splitlines()] != ["lo"]:
        unavailable("needs a network namespace with only loopback: run it through tests/isolated.sh")


@pytest.fixture
def xvfb():
    """Starts X servers: `display = xvfb((1280, 720))`, then `display.name` and `display.paint(rgb)`."""
    from tests.x_server import Xvfb

    with ExitStack() as servers:

        def launch(size_px=(1280, 720), *flags, **options):
            return servers.enter_context(closing(Xvfb(program("Xvfb"), size_px, *flags, **options)))

        yield launch


@pytest.fixture  # Not shared: Playwright's event loop would be in the way of other tests' own.
def chromium():
    """Launches Chromium with a profile folder and a real, unemulated window, which is on an X `display` if given."""
    from playwright.sync_api import sync_playwright

    executable = program("chromium")
    with sync_playwright() as playwright:

        def launch(profile, *flags, display=None):
            flags = ["--screen-info={2560x1600}", "--window-size=1280,900", *flags]
            flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            flags += "--disable-gpu", f"--disable-features={','.join(UNUSED_FEATURES)}"
            launcher = playwright.chromium.launch_persistent_context
            window = {"headless": False, "env": {**os.environ, "DISPLAY": display}} if display else {}
            return launcher(profile, executable_path=executable, args=flags, no_viewport=True, **window)

        yield launch


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    from tests.firefox import Firefox

    with closing(Firefox(program("firefox-esr"), tmp_path_factory.mktemp("firefox") / "profile")) as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request):
    """A page in each browser, of which only `goto`, `evaluate` and `locator` may be used."""
    if request.param == "chromium":
        yield request.getfixturevalue("page")
        return
    browser = request.getfixturevalue("firefox")
    browser.errors.clear()
    yield browser
    browser.goto("about:blank")
    assert not browser.errors


@pytest.fixture
def page(chromium, tmp_path):
    """Fails the test on any script error or any request beyond loopback."""
    faults = []
    with chromium(tmp_path / "profile") as browser:
        page = browser.pages[0]
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        local = ("http://127.0.0.1:", "data:", "file:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert not faults
