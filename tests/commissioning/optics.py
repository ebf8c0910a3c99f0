"""A ray-traced camera, with a field of 220 x 165 mm on a belt 150 mm away."""

import cv2
import numpy as np

HEIGHT_MM, SIZE = 150, (2592, 1944)
FOCAL_PX = HEIGHT_MM * SIZE[0] / 220


def rays(k1=0.0):
    """Each pixel's direction, as x / z and y / z, through a lens with radial distortion `k1`."""
    x, y = np.meshgrid(*((np.arange(n, dtype=np.float32) + 0.5 - n / 2) / FOCAL_PX for n in SIZE))
    shrink = 1
    for _ in range(8 if k1 else 0):
        shrink = 1 / (1 + k1 * (x * x + y * y) * shrink**2)
    return x * shrink, y * shrink


def developed(picture, blur=0.8):
    picture = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), blur)
    picture += np.resize(
        np.random.default_rng(0).normal(0, 2, 99_991).astype(np.float32), picture.shape
    )
    return picture.clip(0, 255).round().astype(np.uint8)


def square(
    side_mm=50,
    at=(0, 0),
    angle=0.3,
    distance_mm=HEIGHT_MM,
    tilt=0.0,
    ink=25,
    paper=220,
    blur=0.8,
    k1=0.0,
):
    x, y = rays(k1)
    z = distance_mm / (1 - x * np.tan(tilt))
    u, v = x * z / np.cos(tilt) - at[0], y * z - at[1]
    along, across = u * np.cos(angle) + v * np.sin(angle), v * np.cos(angle) - u * np.sin(angle)
    inside_px = (side_mm / 2 - np.maximum(abs(along), abs(across))) * FOCAL_PX / distance_mm
    grey = paper + (ink - paper) * (inside_px + 0.5).clip(0, 1)
    return cv2.cvtColor(developed(grey * (1 - 0.2 * (x * x + y * y)), blur), cv2.COLOR_GRAY2BGR)


def sphere(diameter_mm, at=(0, 0), below=False, k1=0.0, belt=18):
    """A matt ball resting on the belt, lit from around the lens."""
    radius, (x, y) = diameter_mm / 2, rays(k1)
    centre = np.array([*at, HEIGHT_MM + (radius if below else -radius)])
    along = (x * centre[0] + y * centre[1] + centre[2]) / np.sqrt(x * x + y * y + 1)
    miss = np.sqrt(np.maximum(centre @ centre - along**2, 0))
    cover = ((radius - miss) * FOCAL_PX / centre[2] + 0.5).clip(0, 1)[..., None]
    light = 0.3 + 0.7 * np.sqrt((1 - (miss / radius) ** 2).clip(0, 1))
    return developed(
        belt + cover * (light[..., None] * np.array([30, 130, 235], np.float32) - belt)
    )
