import numpy as np
import pytest

from station.images.pictures import Picture
from station.learn.dataset import exposed


@pytest.mark.parametrize(
    ("pixel_format", "full_scale", "dtype"),
    [("BayerRG8", 255, np.uint8), ("BayerRG12", 4095, np.uint16), ("BayerRG16", 65535, np.uint16)],
)
def test_a_brighter_variant_clips_where_the_sensor_would(pixel_format, full_scale, dtype):
    pixels = np.tile(np.array([100, full_scale - 10], dtype), (32, 16))
    brighter = exposed(Picture(pixels, pixel_format), 1.2).pixels
    assert (brighter.dtype, np.unique(brighter).tolist()) == (dtype, [120, full_scale])
    assert pixels.min() == 100
