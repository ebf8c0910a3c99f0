"""Embedded colour profiles. Every recipe and model counts its colours in sRGB."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

_LEVELS = np.linspace(0, 255, 9).astype(np.uint8)
_SWATCHES = np.stack(np.meshgrid(_LEVELS, _LEVELS, _LEVELS), axis=-1).reshape(1, -1, 3)


@functools.lru_cache(maxsize=16)
def to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """For pictures in the mode RGB or CMYK. None if it would change nothing, as sRGB's own."""
    transform = ImageCms.buildTransform(
        io.BytesIO(profile),
        ImageCms.createProfile("sRGB"),
        mode,
        "RGB",
        flags=ImageCms.Flags.NOCACHE,  # threads share it
    )
    if mode != "RGB":
        return transform
    changes = np.asarray(transform.apply(Image.fromarray(_SWATCHES)), int) - _SWATCHES
    # Makers round sRGB's figures differently, which shows in a saturated colour's darkest channel.
    return transform if np.abs(changes).mean() > 0.5 else None
