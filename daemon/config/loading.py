"""A configuration from a TOML file and `key=value` overrides, with errors that name the key."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...client.protocol.errors import GazedError
from ...client.protocol.messages import check_topic
from ...drivers.addresses import check_address
from ...drivers.registry import built_in_trackers, find_tracker
from ...drivers.video.screen_names import x_display
from ...models import MODEL_NAMES
from .rig import tracker_settings
from .settings import Config, Section, TrackerSettings
from .values import fits, path_hook, typed

_MAX_FILE_BYTES = 2**20
# Version 1's config.toml spelt these defaults out, so in a copy of it they are not something that the user has said.
_SPELT_OUT_IN_VERSION_1 = {
    "tracker.address": "udp://127.0.0.1:4444",
    "tracker.listen": "127.0.0.1:5555",
    "tracker.baud": 115_200,
    "tracker.space": "scene",
    "camera.fov_deg": (62, 44),
    "camera.latency_ms": 0,
    "saliency.model": "fast",
    "saliency.content": "photo",
    "regions.dwell_ms": 500,
}


class _Given(NamedTuple):
    """A key's value as it was written."""

    value: object
    file: Path | None = None
    text: str | None = None  # On the command line, where text needs no quotes.


def _keys(section: type[msgspec.Struct], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in msgspec.structs.fields(section):
        if isinstance(field.type, type) and issubclass(field.type, Section):
            yield from _keys(field.type, f"{field.name}.")
        elif (section, field.name) != (TrackerSettings, "own"):
            yield prefix + field.name, field.type


KEYS = dict(_keys(Config))  # Their types. A driver may add keys to `[tracker]`.


def load_config(path: Path | None = None, overrides: Iterable[str] = (), *, defaults: Iterable[str] = ()) -> Config:
    """`overrides` win over the file, and the file over `defaults` and $GAZED_SCREEN_SOURCE, from the user unit."""
    defaults = [f"screen.source={os.environ.get('GAZED_SCREEN_SOURCE', '')}", *defaults]
    layers = dict(map(_override, defaults)), {} if path is None else _read(path), dict(map(_override, overrides))
    given_driver = (layers[0] | layers[1] | layers[2]).get("tracker.driver", _Given(TrackerSettings().driver))
    driver = str(_typed("tracker.driver", given_driver, KEYS)).lower()
    tracker = find_tracker(driver)
    keys = dict(_keys(tracker.Settings, "tracker.")) | KEYS
    before, filed, after = ({key: _typed(key, given, keys) for key, given in layer.items()} for layer in layers)
    if filed.pop("version", 1) == 1:
        filed = {key: value for key, value in filed.items() if (key, value) not in _SPELT_OUT_IN_VERSION_1.items()}
    tree: dict[str, Any] = {"tracker": {"own": {}}}
    for key, value in (before | filed | after | {"tracker.driver": driver}).items():
        section, _, name = key.rpartition(".")
        table = tree.setdefault(section, {}) if section else tree
        (table if key in KEYS else table["own"])[name] = value
    config = msgspec.convert(tree, Config, dec_hook=path_hook)
    try:
        tracker_settings(config, tracker)
    except GazedError:
        scheme, is_url, _ = (config.tracker.address or "").partition("://")
        if is_url and scheme != driver and scheme in built_in_trackers():
            raise GazedError(f"tracker.address {config.tracker.address!r} needs tracker.driver={scheme}") from None
        raise
    _check(config)
    return config


def _read(path: Path) -> dict[str, _Given]:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise GazedError(f"{path}: a configuration may have {_MAX_FILE_BYTES:,} bytes at most")
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise GazedError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GazedError(f"cannot read the configuration {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GazedError(f"{path}: {error}") from None
    values: dict[str, _Given] = {}
    for name, value in tables.items():
        table = {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
        values |= {key: _Given(item, path) for key, item in table.items()}
    return values


def _override(assignment: str) -> tuple[str, _Given]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise GazedError(f"--set takes key=value, not {assignment!r}")
    try:
        return key, _Given(tomllib.loads(f"value = {text}")["value"], text=text)
    except tomllib.TOMLDecodeError, RecursionError:
        return key, _Given(text)


def _typed(key: str, given: _Given, keys: Mapping[str, Any]) -> object:
    """Return a value in its key's type. A path is relative to the file that it is written in."""
    value, place = given.value, f"{given.file}: " if given.file else ""
    if key not in keys:
        for name, tracker in built_in_trackers().items():
            if key in dict(_keys(tracker.Settings, "tracker.")):
                raise GazedError(f"{place}{key} needs tracker.driver={name}")
        close = difflib.get_close_matches(key.lower(), keys, n=1)
        hint = f"did you mean {close[0]}?" if close else "config.toml lists them all"
        raise GazedError(f"{place}{key} is not a configuration key; {hint}")
    # A participant called 12 or a folder called 2027-01-02 is text, though TOML could read it otherwise.
    if given.text and not isinstance(value, str) and not fits(value, keys[key]) and fits("text", keys[key]):
        value = given.text
    try:
        value = typed(key, value, keys[key])
    except GazedError as error:
        raise GazedError(f"{place}{error}") from None
    if isinstance(value, Path):
        return ((given.file.parent if given.file else Path()) / value).absolute()
    if given.file and isinstance(value, str) and _names_a_file(key, value):
        return str(given.file.parent / value)
    return value


def _names_a_file(key: str, text: str) -> bool:
    """Three keys take a file or something else. Which it is shows in the text itself."""
    if key == "saliency.model":
        return text not in MODEL_NAMES and bool(Path(text).suffix or Path(text).parent.name)
    if key == "screen.source" and x_display(text):
        return False
    return key in ("camera.source", "screen.source") and "://" not in text and bool(Path(text).suffix)


def _check(config: Config) -> None:
    for key, address in (("web.listen", config.web.listen), ("pupil.listen", config.pupil.listen)):
        if address:
            check_address(key, address)
    for topic in config.mqtt.topics:
        try:
            check_topic(topic)
        except GazedError as error:
            raise GazedError(f"mqtt.topics: {error}") from None
    if len(config.camera.distortion) not in (0, 4, 5, 8):
        raise GazedError("camera.distortion takes 4, 5 or 8 coefficients: k1, k2, p1, p2, k3, k4, k5, k6")
    if config.recording.frames and not config.camera.share:
        raise GazedError("recording.frames needs camera.share = true, since frames show rooms and people")
    if (config.zmq.secret_key is None) != (config.zmq.allowed_keys is None):
        raise GazedError("CURVE needs both zmq.secret_key and zmq.allowed_keys; `gazed keys` makes them")
