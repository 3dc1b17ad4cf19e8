from gazed.client import RequestError
from gazed.client.testing import private_daemon, wait_until
from gazed.daemon.reference_cache import ReferenceCache
from gazed.models.registration import Reference
from tests.support import png, problems


def test_pictures_may_be_added_replaced_and_removed_while_it_runs(tmp_path):
    def size_px():
        try:
            return daemon.client.show("a")["size_px"]
        except RequestError:
            return None

    with private_daemon(stimuli=tmp_path) as daemon:
        for size in ([40, 32], [60, 48]):
            (tmp_path / "a.png").write_bytes(png(size_px=size))
            wait_until(lambda size=size: size_px() == size)
        (tmp_path / "a.png").rename(tmp_path / "a.txt")
        (tmp_path / "b.png").write_text("no picture")
        wait_until(lambda: size_px() is None and "b.png" in problems(daemon))


def test_references_are_cached_and_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch):
    cache = ReferenceCache(tmp_path)
    stored = cache.get("a", "digest", png())[1].to_bytes()
    (tmp_path / "digest").write_bytes((tmp_path / "digest").read_bytes()[:-9])
    assert cache.get("a", "digest", png())[1].to_bytes() == stored
    monkeypatch.delattr(Reference, "build")
    assert cache.get("a", "digest", png())[1].to_bytes() == stored
