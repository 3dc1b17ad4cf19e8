"""Writes model files. `models.saliency.weights` has their format, and reads them."""

from pathlib import Path

import msgspec

from ...client.protocol.codec import readable
from ...client.protocol.errors import GazedError
from ...models.saliency.weights import MAX_FILE_BYTES, Weights


class _AnyVersion(msgspec.Struct):
    """The fields by which a model file of any format is known."""

    version: int
    trained_on: str
    readout: msgspec.Raw


def check_replaceable(path: Path) -> None:
    """Raise GazedError if the path holds anything but a model file."""
    if path.exists():
        try:
            with path.open("rb") as file:
                msgspec.json.decode(file.read(MAX_FILE_BYTES), type=_AnyVersion)
        except ValueError, RecursionError:
            raise GazedError(f"{path} is not a model file, so not even --overwrite replaces it") from None


def write_weights(weights: Weights, path: Path) -> None:
    """Write a model file. One that is there is replaced in one step, since a daemon may be reading it."""
    check_replaceable(path)
    weights = msgspec.structs.replace(weights, trained_on=readable(weights.trained_on))  # It names files.
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(msgspec.json.encode(weights) + b"\n")
    partial.replace(path)
