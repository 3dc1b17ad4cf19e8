"""Image files to RGB arrays, as a viewer would see them."""

import io
import warnings
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..client.protocol.errors import GazedError

if TYPE_CHECKING:
    from PIL import Image as Pillow

Image = NDArray[np.uint8]  # (height, width, 3) RGB

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 64_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif")
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF")
_TIFF_MAGIC = (b"II*\0", b"MM\0*")
_BITS_TAG, _PHOTOMETRIC_TAG, _SAMPLE_FORMAT_TAG, _ORIENTATION_TAG = 258, 262, 339, 274
_WHITE_IS_ZERO, _SIGNED = 0, 2  # Values of TIFF's PhotometricInterpretation and SampleFormat tags.
_OVERSHOOT = 0.25  # Of the range: resampling and filters leave floats a little outside it.
_SAVE_AGAIN = "save it as a PNG"

# Our own limit is lower than Pillow's and is checked first.
warnings.filterwarnings("ignore", message="Image size .* could be decompression bomb")


def open_image(data: bytes) -> Pillow.Image:
    """Read only the header, and refuse a file past the limits."""
    from PIL import Image as Pillow

    if len(data) > MAX_IMAGE_BYTES:
        raise GazedError(f"the image file has {len(data):,} bytes; the limit is {MAX_IMAGE_BYTES:,}")
    try:
        image = Pillow.open(io.BytesIO(data), formats=_FORMATS)
    except Pillow.DecompressionBombError:
        raise GazedError(f"the image has more than the limit of {MAX_IMAGE_PIXELS:,} pixels") from None
    except OSError, ValueError:
        if data.startswith(_TIFF_MAGIC):
            raise GazedError(f"the TIFF file is damaged, or is of a kind such as float colour; {_SAVE_AGAIN}") from None
        raise GazedError("not a PNG, JPEG, WebP, BMP, TIFF or GIF image") from None
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise GazedError(f"the image is {image.width} x {image.height}; the limit is {MAX_IMAGE_PIXELS:,} pixels")
    return image


def displayed_size(data: bytes) -> tuple[int, int]:
    """Return the width and height that `decode_image` would give."""
    image = open_image(data)
    # Pillow has turned a TIFF's size already.
    is_turned = image.format != "TIFF" and image.getexif().get(_ORIENTATION_TAG) in (5, 6, 7, 8)
    return (image.height, image.width) if is_turned else image.size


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
        tags = dict(getattr(image, "tag_v2", {}))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode[0] in "IF" or _SIGNED in tags.get(_SAMPLE_FORMAT_TAG, ()):  # Pillow would clip these.
            image = Pillow.fromarray(_grey_bytes(np.asarray(image), tags))
        if image.has_transparency_data:
            return on_white(np.asarray(image.convert("RGBA")))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError) as error:
        raise GazedError(f"the image file is damaged: {error}") from None


def _grey_bytes(grey: NDArray[Any], tags: dict[int, Any]) -> NDArray[np.uint8]:
    """Scale grey samples of any type to 8 bits, by the TIFF tags that describe them if there are any."""
    bits, is_signed = tags.get(_BITS_TAG, (16,))[0], _SIGNED in tags.get(_SAMPLE_FORMAT_TAG, ())
    is_float = grey.dtype.kind == "f"
    if not is_float and grey.itemsize * 8 == bits != 16:  # Pillow ignores the sign of 8 and 32 bits.
        grey = grey.view(f"{'i' if is_signed else 'u'}{grey.itemsize}")
    low, high = float(grey.min()), float(grey.max())
    whites = [2 ** (bits - is_signed) - 1]
    if bits == 32:  # Programs store any of the usual ranges in these, and no tag says which.
        whites = [1, 255, 65535] if is_float else [255, 65535, *whites]
    margin = _OVERSHOOT * is_float
    white = next((white for white in whites if -margin * white <= low and high <= (1 + margin) * white), None)
    # In a range that was only inferred, a picture that would come out all but black is in some other range.
    if white is None or (white != whites[0] and high < white / 8):
        raise GazedError(f"the image's values run from {low:g} to {high:g}, so its white is unknown; {_SAVE_AGAIN}")
    scaled: NDArray[np.uint8] = np.clip(grey.astype(np.float32) * (255 / white), 0, 255).round().astype(np.uint8)
    return 255 - scaled if tags.get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO else scaled


def _decode_png(data: bytes, flags: int) -> Image:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise GazedError("the image file is damaged")
    return np.asarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.uint16) >> 8, np.uint8)


def on_white(rgba: NDArray[np.uint8]) -> Image:
    """Return an RGBA image as RGB, laid over a white background."""
    rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    if alpha.min() < 255:
        rgb = cv2.bitwise_not(cv2.multiply(cv2.bitwise_not(rgb), cv2.merge([alpha] * 3), scale=1 / 255))
    return np.asarray(rgb, np.uint8)


def encode_png(rgb: Image) -> bytes:
    """Return an RGB image as the bytes of a PNG file."""
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def encode_jpeg(rgb: Image, quality: int = 85) -> bytes:
    """Return an RGB image as the bytes of a JPEG file, of a quality from 0 to 100."""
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
