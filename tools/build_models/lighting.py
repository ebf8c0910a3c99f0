"""A picture as another camera under another light would have taken it."""

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes

_STRONG_CAST_CHANCE = 0.1  # a stronger or commoner one would make brown skin pass for green


def retaken(rgb: Array, rng: np.random.Generator, white_light: bool = False) -> Bytes:
    vivid = rng.uniform(0.72, 1.25)
    mix = vivid * np.eye(3) + (1 - vivid) / 3
    strong = rng.random() < _STRONG_CAST_CHANCE and not white_light
    cast = rng.normal(0, 0.15 if strong else 0.05, 3)
    exposure = np.exp(rng.uniform(-0.65, 0.3))
    gains = (exposure * np.exp(cast - cast.mean()))[:, None] * mix
    veil = np.full((3, 1), rng.uniform(0, 25) * (rng.random() < 0.2))
    picture = cv2.transform(np.asarray(rgb, np.uint8), np.hstack([gains, veil]))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.14))
    picture = cv2.LUT(picture, curve.round().astype(np.uint8))

    chance, size = rng.random(), picture.shape[1::-1]
    if chance < 0.25:  # a coarser camera
        scale = rng.uniform(0.4, 0.85)
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(small, size)
    elif chance < 0.4:  # a phone's sharpening
        picture = cv2.addWeighted(picture, 1.8, cv2.blur(picture, (3, 3)), -0.8, 0)
    if rng.random() < 0.3:
        spread = int(rng.integers(2, 8))
        grain = rng.integers(0, 2 * spread + 1, picture.shape, np.uint8)
        picture = cv2.addWeighted(picture, 1, grain, 1, -spread)
    return np.asarray(picture, np.uint8)
