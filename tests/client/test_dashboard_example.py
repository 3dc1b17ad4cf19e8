import shutil

from gazed.client.testing import private_daemon
from tests.client.sites import served
from tests.support import ROOT


def test_it_preloads_ahead_of_gaze_and_points_out_an_alert_until_that_is_seen(page, tmp_path):
    folder = shutil.copytree(ROOT / "examples/dashboard", tmp_path / "site")
    with private_daemon() as daemon, served(folder) as site:
        script = folder / "dashboard.js"
        script.write_text(script.read_text("utf-8").replace("http://127.0.0.1:7480/", daemon.hello["web"]), "utf-8")
        page.goto(site.url)
        daemon.look_at(page.locator("[data-gaze-region='Station 1']"), 300)
        page.wait_for_selector("[data-gaze-region='Station 2'][data-history=loaded]")
        assert page.locator("[data-history]").count() <= 4
        assert page.wait_for_selector("#pointer").inner_text() == "↓ Station 20: Pressure is falling"
        page.locator(".alert").first.evaluate("(alert) => alert.scrollIntoView({ block: 'center' })")
        daemon.look_at(page.locator("[data-gaze-region='Alert 20']"), 300)
        page.wait_for_selector(".alert.seen")
        assert page.locator("#pointer").is_hidden()
