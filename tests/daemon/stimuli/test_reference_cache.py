import gc
from pathlib import Path

import diskcache
import pytest

from gazed.daemon.stimuli.reference_cache import ReferenceCache
from gazed.models.registration import Reference
from tests.support import png

PICTURE = png(size_px=(330, 250))  # Its features are large enough for a file of their own.


@pytest.fixture
def built(monkeypatch):
    """The ids whose features have been computed."""
    ids, build = [], Reference.build
    monkeypatch.setattr(Reference, "build", lambda id, rgb: ids.append(id) or build(id, rgb))
    return ids


def features(cache, id="a"):
    size_px, reference = cache.get(id, f"digest of {id}", PICTURE)
    return size_px, reference.to_bytes()


def test_a_restart_finds_the_same_features_in_a_private_folder(tmp_path, built):
    first, second = (features(ReferenceCache(tmp_path / "cache")) for _ in range(2))
    assert first == second and first[0] == (330, 250) and built == ["a"]
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("pattern", ["*.val", "cache.db"])
def test_a_damaged_entry_or_index_is_rebuilt_once(tmp_path, built, pattern):
    expected = features(ReferenceCache(tmp_path))
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:5000])
    assert [features(ReferenceCache(tmp_path)) for _ in range(2)] == [expected] * 2 and built == ["a", "a"]
    gc.collect()  # A connection that was left open warns now.


def test_a_folder_that_cannot_be_made_costs_only_time(tmp_path, built):
    (tmp_path / "file").touch()
    cache = ReferenceCache(tmp_path / "file/cache")
    assert features(cache) == features(cache) and built == ["a", "a"]
    cache.prune()


def test_the_oldest_entries_are_evicted_past_the_limit(tmp_path, built, monkeypatch):
    limit = 15 * len(features(ReferenceCache(tmp_path / "measure"), "one")[1])
    monkeypatch.setattr("gazed.daemon.stimuli.reference_cache.MAX_CACHED_BYTES", limit)
    cache = ReferenceCache(tmp_path / "cache")
    for number in range(17):
        features(cache, str(number))
    cache.prune()
    assert 0 < sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*.val")) <= limit
    built.clear()
    features(cache, "16"), features(cache, "0")
    assert built == ["0"]


def test_a_pickle_is_never_loaded(tmp_path, built):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    with diskcache.Cache(tmp_path / "cache") as store:
        store["digest of a"] = Touching()
    features(ReferenceCache(tmp_path / "cache"))
    assert built == ["a"] and not (tmp_path / "touched").exists()
