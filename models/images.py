"""Image files to RGB arrays, as a viewer would see them."""

import io
import warnings
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from ..client.errors import GazedError

if TYPE_CHECKING:
    from PIL import Image as Pillow

Image = NDArray[np.uint8]  # (height, width, 3) RGB

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 64_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif")
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF")

# Our own limit is lower than Pillow's and is checked first.
warnings.filterwarnings("ignore", message="Image size .* could be decompression bomb")


def open_image(data: bytes) -> "Pillow.Image":
    """Read only the header, and refuse a file past the limits."""
    from PIL import Image as Pillow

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
    from PIL import Image as Pillow
    from PIL import ImageOps

    image = open_image(data)
    # OpenCV's PNG decoder is the faster one, and scales 16 bits to 8. It ignores EXIF when it keeps alpha.
    if image.format == "PNG" and not image.has_transparency_data:
        bgr = _decode_png(data, cv2.IMREAD_COLOR)
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, bgr), np.uint8)
    if image.format == "PNG" and image.mode == "RGBA" and b"eXIf" not in data:  # As screenshots and canvases are.
        bgra = _decode_png(data, cv2.IMREAD_UNCHANGED)
        return on_white(np.asarray(cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGBA, bgra)))
    try:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey.
            image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            return on_white(np.asarray(image.convert("RGBA")))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError) as error:
        raise GazedError(f"the image file is damaged: {error}") from None


def _decode_png(data: bytes, flags: int) -> Image:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise GazedError("the image file is damaged")
    return np.asarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.uint16) >> 8, np.uint8)


def on_white(rgba: NDArray[np.uint8]) -> Image:
    rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    if alpha.min() < 255:
        rgb = cv2.bitwise_not(cv2.multiply(cv2.bitwise_not(rgb), cv2.merge([alpha] * 3), scale=1 / 255))
    return np.asarray(rgb, np.uint8)


def encode_png(rgb: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def encode_jpeg(rgb: Image, quality: int = 85) -> bytes:
    return encode_frame(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), np.uint8), quality)


def encode_frame(frame: Image, quality: int) -> bytes:
    """Return a camera's BGR or grey frame as a JPEG file."""
    return cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def fit_within(image: Image, pixels: int) -> Image:
    """Shrink an image that has more pixels than this, or a side too long for a JPEG file."""
    height, width = image.shape[:2]
    scale = min((pixels / (width * height)) ** 0.5, 16_000 / max(width, height))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return image if scale >= 1 else np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
