"""Image files to RGB arrays, as a viewer would see them."""

import io
import warnings

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageOps

from ..client.errors import GazedError

Image = NDArray[np.uint8]  # (height, width, 3) RGB

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 64_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif")
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF")

# Our own limit is lower than Pillow's and is checked first.
warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)


def open_image(data: bytes) -> Pillow.Image:
    """Read only the header, and refuse a file past the limits."""
    if len(data) > MAX_IMAGE_BYTES:
        raise GazedError(f"the image file has {len(data):,} bytes; the limit is {MAX_IMAGE_BYTES:,}")
    try:
        image = Pillow.open(io.BytesIO(data), formats=_FORMATS)
    except Pillow.DecompressionBombError:
        raise GazedError(f"the image has more than the limit of {MAX_IMAGE_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        raise GazedError("not a PNG, JPEG, WebP, BMP, TIFF or GIF image") from None
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise GazedError(f"the image is {image.width} x {image.height}; the limit is {MAX_IMAGE_PIXELS:,} pixels")
    return image


def decode_image(data: bytes) -> Image:
    """Return 8-bit RGB, turned as its EXIF says, with transparent parts on white."""
    image = open_image(data)
    if image.format == "PNG" and not image.has_transparency_data:
        # OpenCV's PNG decoder is the faster one, and scales 16 bits to 8.
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        if bgr is None:
            raise GazedError("the image file is damaged")
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, bgr), np.uint8)
    try:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey.
            image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Pillow.alpha_composite(Pillow.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError) as error:
        raise GazedError(f"the image file is damaged: {error}") from None


def encode_png(rgb: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
