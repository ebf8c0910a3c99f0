"""What an engineer would write instead of this project, for the benchmark to run against.

Four pipelines take the same raw BayerRG8 frame to size, shape, colour, texture and defect
figures. None classifies, so each does less than the product.
"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import graycomatrix

from station.vision.compiled import Array

HEIGHT, WIDTH = 1944, 2592
MM_PER_PX = 0.058  # golden-apples, enlarged to the sensor's width


def sensor_frame(photo: Path, rng: np.random.Generator) -> Array:
    """Enlarge a photograph to the sensor, add read noise and mosaic it as BayerRG8."""
    image: Array = cv2.imdecode(np.fromfile(photo, np.uint8), cv2.IMREAD_COLOR)  # type: ignore[assignment]
    scale = min(WIDTH / image.shape[1], HEIGHT / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    rows, cols = HEIGHT - image.shape[0], WIDTH - image.shape[1]
    image = cv2.copyMakeBorder(
        image, rows // 2, rows - rows // 2, cols // 2, cols - cols // 2, cv2.BORDER_REPLICATE
    )
    raw = image[..., 1].copy()
    raw[0::2, 0::2] = image[0::2, 0::2, 2]
    raw[1::2, 1::2] = image[1::2, 1::2, 0]
    return np.clip(raw + rng.normal(0, 2, raw.shape), 0, 255).astype(np.uint8)


def outline(channel: Array) -> tuple[Array, Array]:
    _, mask = cv2.threshold(channel, 0, 255, cv2.THRESH_OTSU)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return mask, max(contours, key=cv2.contourArea)


def textbook(raw: Array) -> tuple[object, ...]:
    """The published formulas in NumPy and scikit-image, on the whole frame."""
    image = cv2.medianBlur(cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2BGR), 3)
    b, g, r = cv2.split(image.astype(np.float32))
    cosine = (2 * r - g - b) / (2 * np.sqrt((r - g) ** 2 + (r - b) * (g - b)) + 1e-6)
    angle = np.arccos(np.clip(cosine, -1, 1))
    hue = np.where(b <= g, angle, 2 * np.pi - angle)
    saturation = 1 - 3 * np.minimum(np.minimum(r, g), b) / (r + g + b + 1e-6)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    mask, contour = outline(grey)
    inside = mask > 0
    glcm = graycomatrix(np.where(inside, grey // 8 + 1, 0), [1], [0, np.pi / 4], levels=33)  # type: ignore[no-untyped-call]
    colour = hue[inside].mean(), saturation[inside].mean()
    return cv2.minEnclosingCircle(contour), colour, glcm, (grey[inside] < 77).mean()


def _opencv_features(image: Array) -> tuple[object, ...]:
    image = cv2.medianBlur(image, 3)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    mask, contour = outline(grey)
    x, y, w, h = cv2.boundingRect(contour)
    image, grey, mask = (a[y : y + h, x : x + w] for a in (image, grey, mask))
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL)
    colour = [cv2.calcHist([hsv], [c], mask, [32], [0, 256]) for c in range(3)]
    glcm = [
        cv2.calcHist([grey[1:, :-1], other], [0, 1], mask[1:, :-1], [32, 32], [0, 256, 0, 256])
        for other in (grey[1:, 1:], grey[:-1, 1:])
    ]
    darker = cv2.subtract(cv2.blur(grey, (w // 8 | 1, w // 8 | 1)), grey)
    spots = cv2.bitwise_and(cv2.threshold(darker, 25, 255, cv2.THRESH_BINARY)[1], mask)
    defects = cv2.connectedComponentsWithStats(spots)[2]
    return cv2.minEnclosingCircle(contour), colour, glcm, defects


def opencv(raw: Array) -> tuple[object, ...]:
    """Integer OpenCV calls only, cropped to the fruit, at full resolution."""
    return _opencv_features(cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2BGR))


def opencv_reduced(raw: Array) -> tuple[object, ...]:
    """The same, after demosaicing and averaging down to a quarter of the width."""
    image = cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2BGR)
    for _ in range(2):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return _opencv_features(image)


def opencv_strided(raw: Array) -> tuple[object, ...]:
    """The same on one Bayer cell in four, not averaged: the fastest plain OpenCV we found."""
    return _opencv_features(cv2.merge([raw[1::4, 1::4], raw[0::4, 1::4], raw[0::4, 0::4]]))


def median_ms(
    pipelines: dict[str, Callable[[Array], object]], frames: Iterable[Array]
) -> dict[str, float]:
    """Median CPU time per frame. Pipelines take turns, so machine noise hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in pipelines}
    for frame in frames:
        for name, pipeline in pipelines.items():
            start = time.process_time()
            pipeline(frame)
            times[name].append(time.process_time() - start)
    return {name: 1e3 * float(np.median(spent[1:])) for name, spent in times.items()}
