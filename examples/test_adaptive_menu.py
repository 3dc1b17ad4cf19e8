"""How to test an adaptive UI with no tracker. The `gazed_daemon` fixture comes with gazed."""

from examples.adaptive_menu import Menu
from gazed.client import Client
from gazed.client.testing import wait_until


def test_a_long_look_brings_help_and_a_glance_does_not(gazed_daemon):
    daemon = gazed_daemon()
    with Client() as gazed:
        menu = Menu(gazed)
        daemon.look_at("Save", ms=200)
        assert menu.update().help is None
        daemon.look_at("Delete", ms=600)
        assert wait_until(lambda: menu.update().help) == "Cannot be undone."


def test_the_warning_is_highlighted_until_it_is_seen(gazed_daemon):
    daemon = gazed_daemon()
    with Client() as gazed:
        menu = Menu(gazed)
        daemon.follow([("Save", 200), ("Share", 200), ("Delete", 200)])
        wait_until(lambda: menu.update().warning_highlighted)
        daemon.look_at("Disk almost full", ms=200)
        wait_until(lambda: not menu.update().warning_highlighted)
