"""PNG and JPEG."""

import io
import zlib
from pathlib import Path

import imagecodecs
import imageio.v3 as imageio
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from ..picture import Picture
from .limits import MOST_PHOTO_PIXELS

PNG_HEADER_BYTES = 33

if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below what panoramas and some phones give
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PHOTO_PIXELS)


def read_photo(path: Path) -> Picture:
    too_large = ValueError(f"it claims more pixels than the limit of {MOST_PHOTO_PIXELS:,}")
    try:
        header = Image.open(path)
    except Image.DecompressionBombError as error:
        raise too_large from error
    with header:
        if header.width * header.height > MOST_PHOTO_PIXELS:
            raise too_large
        is_png, inks = header.format == "PNG", header.mode == "CMYK"
        profile = None if inks else header.info.get("icc_profile")
        # The base class reads the header's EXIF; the PNG class would decode the whole picture to look further.
        orientation = Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
    if is_png:  # Pillow would drop the low bytes of 16-bit colour
        pixels = imagecodecs.png_decode(path.read_bytes())
    else:
        pixels = imageio.imread(path.read_bytes(), plugin="pillow", index=0, mode="RGB" if inks else None)
    return Picture(upright(pixels, orientation), "YXS"[: pixels.ndim], profile=profile)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF or TIFF orientation on the first two axes."""
    turned = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    return np.ascontiguousarray(
        turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    )


def write_png(path: Path, picture: Picture) -> None:
    encoded = bytes(imagecodecs.png_encode(np.ascontiguousarray(picture.data), level=3))
    profile = io.BytesIO()
    if picture.profile:
        PngImagePlugin.putchunk(profile, b"iCCP", b"ICC Profile\0\0" + zlib.compress(picture.profile))
    path.write_bytes(encoded[:PNG_HEADER_BYTES] + profile.getvalue() + encoded[PNG_HEADER_BYTES:])


def write_jpeg(path: Path, picture: Picture) -> None:
    options = {"quality": 95, "subsampling": 0, "icc_profile": picture.profile}
    path.write_bytes(imageio.imwrite("<bytes>", np.asarray(picture.data), plugin="pillow", extension=".jpg", **options))
