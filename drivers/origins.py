"""The words for where a source's positions count from."""

from ..client.protocol.errors import GazedError

# Where (0, 0) is, in fractions of the area from its top left, and whether y points down (1) or up (-1).
ORIGINS = {"top-left": (0, 0, 1), "bottom-left": (0, 1, -1), "centre-down": (0.5, 0.5, 1), "centre-up": (0.5, 0.5, -1)}


def parse_origin(text: str, setting: str) -> str:
    """Return the key of ORIGINS that the user means, or raise a GazedError that names the `setting`."""
    origin = text.lower().replace("center", "centre")
    if origin not in ORIGINS:
        raise GazedError(
            f"{setting} takes origin=top-left, bottom-left, centre-down or centre-up, where down or up is the way that "
            f"y points, and not origin={text}"
        )
    return origin
