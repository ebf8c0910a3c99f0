"""The steps of a calibration. Each takes one and returns a better one, with what it found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from station.commissioning.ball import Ball, find_ball
from station.commissioning.lens import fit_lens, fit_light
from station.commissioning.square import Square, TargetError, find_square
from station.config import document
from station.config.calibration import Calibration, Side, WeightFit
from station.config.recipe import Recipe
from station.errors import InputError
from station.grading.grader import Grader
from station.grading.verdict import Doubt
from station.images.groups import read_table
from station.images.pictures import PictureError, as_bgr, read_picture
from station.vision.compiled import Array

_MOST_DISAGREEMENT = 0.01
_BALL_TOLERANCE_MM = 0.5
_LEAST_GAUGE_MM = 40  # a smaller ball stands too little off the belt to give the height
_LEAST_WEIGHED = 3
_ENOUGH_FOR_A_CURVE = 8
NO_HEIGHT = (
    "A fruit stands off the belt, so its size depends on the camera's height. Give --raised, "
    "--ball or --camera-height-mm; or --mid-height, if the square lay at the fruit's mid-height "
    "and not on the belt."
)


@dataclass(frozen=True, slots=True)
class Photo:
    name: str
    bgr: Array

    @classmethod
    def read(cls, path: Path) -> Photo:
        try:
            picture = read_picture(path)
        except PictureError as error:
            raise InputError(f"{path}: {error}.") from None
        return cls(str(path), as_bgr(picture.pixels, picture.pixel_format))


@dataclass
class Calibrating:
    calibration: Calibration
    findings: list[str] = field(default_factory=list)
    picture: Array | None = None
    """Of the square that was found."""

    def lens(self, photos: Iterable[Photo], corners: tuple[int, int]) -> None:
        lens, boards = fit_lens(map(self._pixels, photos), corners)
        self._update(lens=lens)
        self.findings.append(f"The lens fits {boards} chessboards to {lens.error_px:.2f} px.")

    def light(self, photo: Photo) -> None:
        light = self._on(photo, fit_light)
        self._update(light=light)
        corner = max(map(max, light.flat_field))
        self.findings.append(
            f"The light is evened out; its dimmest part needs a gain of {corner:.2f}."
        )

    def view(self, side: Side) -> None:
        self._resize(view=side)

    def scale(self, photos: Sequence[Photo], square_mm: float) -> None:
        """What was known of the square's level is kept for as long as the scale bears it out."""
        squares = [self._square(photo) for photo in photos]
        sides_px = np.array([square.side_px for square in squares])
        if np.ptp(sides_px) > _MOST_DISAGREEMENT * sides_px.mean():
            raise TargetError(
                f"The square is {sides_px.min():.0f} to {sides_px.max():.0f} px wide in these "
                "pictures. Keep it at one level; a raised one goes under --raised."
            )
        mm_per_px = float(f"{square_mm / sides_px.mean():.6g}")
        old = self.calibration
        if abs(mm_per_px / (old.mm_per_px or mm_per_px) - 1) > _MOST_DISAGREEMENT:
            self._resize(camera_height_mm=None, mid_height=False)
            if old.camera_height_mm:
                self.findings.append(
                    f"The scale was {old.mm_per_px} mm per pixel, so the camera or the square has "
                    f"moved, and the height of {old.camera_height_mm:g} mm no longer holds."
                )
        self._resize(mm_per_px=mm_per_px)
        self.findings.append(
            f"The square is {sides_px.mean():.2f} px wide: {mm_per_px} mm per pixel."
        )
        self.picture = _drawn(
            photos[0].bgr, squares[0], f"{square_mm:g} mm = {squares[0].side_px:.2f} px"
        )

    def plain_scale(self, mm_per_px: float) -> None:
        """A scale that holds at the fruit."""
        self.mid_height()
        self._resize(mm_per_px=mm_per_px)

    def mid_height(self) -> None:
        if height_mm := self.calibration.camera_height_mm:
            raise InputError(
                f"This calibration has its scale at the belt, {height_mm:g} mm from the lens, and "
                "needs none at the fruit's mid-height. To replace it with one, give --afresh."
            )
        self._update(mid_height=True)

    def height(self, height_mm: float) -> None:
        self.calibration.scale()  # a height belongs to the square that gave the scale
        self._resize(camera_height_mm=round(height_mm, 2), mid_height=False)

    def raised(self, photo: Photo, square_mm: float, raised_mm: float) -> None:
        """A square lifted off the belt changes size by the lift's share of the camera's height."""
        nearer = 1 - square_mm / self._square(photo).side_px / self.calibration.scale()
        share = -nearer if self.calibration.view == "below" else nearer
        if share < 0.02:
            expected = "smaller" if self.calibration.view == "below" else "larger"
            raise TargetError(
                f"{photo.name}: the raised square should look clearly {expected}. Check --view, "
                "and raise it by about a fruit's radius."
            )
        self.height(raised_mm / share)

    def ball(self, photo: Photo, ball_mm: float) -> None:
        """It checks a calibration that knows where its square lay, and completes any other."""
        ball = self._on(photo, lambda bgr: find_ball(bgr, self.calibration))
        if self.calibration.doubt:
            self._gauge(ball, ball_mm, photo.name)
            return
        read_mm = ball.reads_mm(self.calibration)
        if abs(read_mm - ball_mm) > _BALL_TOLERANCE_MM:
            raise TargetError(
                f"{photo.name}: the {ball_mm:g} mm ball reads {read_mm:.2f} mm. Check the square's "
                "size, --view and the camera's height, which is best found with --raised."
            )
        self.findings.append(f"The {ball_mm:g} mm ball reads {read_mm:.2f} mm.")

    def finish(self, new_square: bool) -> Calibration:
        """A new square needs its level. An old one in doubt may be right, so it is only named."""
        made = self.calibration
        if made.doubt and new_square:
            raise InputError("\n".join([*self.findings, NO_HEIGHT]))
        if made.doubt:
            self.findings.append(made.doubt)
        elif made.camera_height_mm:
            self.findings.append(
                f"The lens is {made.camera_height_mm:.1f} mm {made.view} the belt."
            )
        elif made.mid_height:
            self.findings.append("The scale holds at the fruit's mid-height.")
        return made

    def weight(self, table: Path, recipe: Recipe) -> None:
        grader = Grader(recipe, self.calibration.model_copy(update={"weight": None}))
        rows = read_table(table, ("file", "weight_g"))
        if len(rows) < _LEAST_WEIGHED:
            raise InputError(f"{table} needs at least {_LEAST_WEIGHED} weighed fruit.")
        seen, true = np.log([_weighed(table, n, file, text, grader) for n, (file, text) in rows]).T
        # With no camera height, a large fruit is nearer the lens and reads too heavy.
        varied = len(set(true)) >= _ENOUGH_FOR_A_CURVE and np.ptp(seen) > 0.25
        exponent = float(np.clip(np.polyfit(seen, true, 1)[0], 0.6, 1.2)) if varied else 1.0
        at_cm3 = float(np.exp(seen.mean())) / recipe.density_g_cm3
        factor = float(np.exp(true.mean() - seen.mean()))
        if not 0.5 < factor < 2:
            raise InputError(
                f"The fruit weigh {factor:.3g} times what they look. Are they in grams?"
            )
        fit = WeightFit(
            factor=round(factor, 4), at_cm3=round(at_cm3, 1), exponent=round(exponent, 3)
        )
        self._update(weight=fit)
        error = np.abs(np.expm1(exponent * (seen - seen.mean()) - (true - true.mean()))).mean()
        self.findings.append(f"Weights take a factor of {factor:.3f}, and then fit to {error:.1%}.")

    def _gauge(self, ball: Ball, ball_mm: float, name: str) -> None:
        """Find the square's level from how far the ball is from reading true at its scale."""
        if ball_mm < _LEAST_GAUGE_MM:
            raise InputError(
                f"A ball of {ball_mm:g} mm is too small to give the camera's height. Use one of "
                f"{_LEAST_GAUGE_MM} mm or more, about as large as the fruit, or give --raised."
            )
        read_mm = ball.reads_mm(self.calibration)
        if abs(read_mm - ball_mm) <= _BALL_TOLERANCE_MM:
            self.mid_height()
            self.findings.append(f"The {ball_mm:g} mm ball reads {read_mm:.2f} mm with no height.")
        elif height_mm := ball.camera_height_mm(self.calibration, ball_mm):
            self.height(height_mm)
            self.findings.append(
                "The ball gave the height, so it checked nothing. See that a ruler roughly agrees."
            )
        else:
            raise TargetError(
                f"{name}: the {ball_mm:g} mm ball looks {read_mm:.1f} mm wide, as it cannot from "
                f"{self.calibration.view} the belt. Check --view, and that the square lay flat on "
                "the belt."
            )

    def _square(self, photo: Photo) -> Square:
        return self._on(photo, lambda bgr: find_square(bgr, self.calibration.lens))

    def _on[T](self, photo: Photo, find: Callable[[Array], T]) -> T:
        try:
            return find(self._pixels(photo))
        except TargetError as error:
            raise TargetError(f"{photo.name}: {error}") from None

    def _pixels(self, photo: Photo) -> Array:
        size = photo.bgr.shape[1], photo.bgr.shape[0]
        if self.calibration.frame_px not in (None, size):
            raise InputError(
                f"{photo.name} is {size[0]}x{size[1]}, unlike the other pictures of this "
                "calibration. Use one camera and one resolution, or start over with --afresh."
            )
        self._update(frame_px=size)
        return photo.bgr

    def _resize(self, **changes: Any) -> None:
        """Change what sizes depend on. A weight fit made up for the old errors too, so it goes."""
        before = self.calibration
        self._update(**changes)
        # With no height, the view has no part in a size.
        same = self.calibration == before or (
            changes.keys() == {"view"} and not before.camera_height_mm
        )
        if before.weight and not same:
            self._update(weight=None)
            self.findings.append(
                "The weight fit belonged to the old sizes: weigh some fruit again."
            )

    def _update(self, **changes: Any) -> None:
        self.calibration = document.checked(dict(self.calibration) | changes, Calibration)


def _weighed(table: Path, line: int, file: str, text: str, grader: Grader) -> tuple[float, float]:
    """A fruit's weight as it looks, and as the scales gave it."""
    try:
        photo = Photo.read(table.parent / file)
    except InputError as error:
        raise InputError(
            f"{table}:{line}: {error} Each row must name one fruit's picture, so remove any "
            "other, such as a total."
        ) from None
    try:
        weight_g = float(text.removesuffix("g").replace(",", "."))
    except ValueError:
        weight_g = 0
    if not 1 < weight_g < 1e5 or (text[-4:-3] in (",", ".") and weight_g < 10):  # 1,250 or 1.250
        raise InputError(f"{table}:{line}: {text} is not a weight in grams, such as 182.5.")
    verdict = grader.grade(photo.bgr, "BGR8")
    if (seen_g := verdict.weight_g) is None or verdict.doubt == Doubt.SEVERAL:
        raise TargetError(f"{table}:{line}: {file} does not show one whole fruit.")
    return seen_g, weight_g


def _drawn(bgr: Array, square: Square, caption: str) -> Array:
    picture, weight = bgr.copy(), max(bgr.shape[1] // 800, 1)
    corners = np.round(square.corners * 16).astype(np.int32)
    cv2.polylines(picture, [corners], True, (255, 0, 255), weight, cv2.LINE_AA, shift=4)
    for corner in corners.tolist():
        cv2.circle(picture, corner, 16 * 6 * weight, (0, 200, 0), weight, cv2.LINE_AA, shift=4)
    cv2.putText(
        picture, caption, (12 * weight, 30 * weight), 0, 0.8 * weight, (255, 0, 255), 2 * weight
    )
    return picture
