"""The example configs' lines, drawn to scale in millimetres, with the optics of docs/parts.md."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon, Rectangle

from station.config import shipped
from station.config.line import load_line
from station.sim.orchard import pick
from station.sim.render import Scene, render, truth
from station.vision.compiled import Array, Bytes
from tools.pictures.paper import INK, QUIET, WIDTH_PX, as_bgr, blank

_SENSOR_MM, _FOCAL_MM = (8.45, 7.07), 12
_BELT_HEIGHT_MM, _ROLLERS_HEIGHT_MM = 300, 1850
_FRUIT_MM, _LANE_MM = 75, 110
_STEEL, _BELT, _LAMP, _VIEW, _SENSOR = "#9aa5b1", "#2456a8", "#f2b600", "#3b9ad9", "#d6332b"
_PLATE = {"color": "white", "pad": 1}
_SPRITE = Scene(200, 200, mm_per_px=0.45)

type Point = tuple[float, float]


def _apples() -> Iterator[Array]:
    """Each in RGBA, on a clear ground."""
    for (fruit,) in pick("apple", 40, sides=1, seed=2):
        yield np.dstack([render(_SPRITE, fruit), (truth(_SPRITE, fruit) > 0) * np.uint8(255)])


class _Drawing:
    """One view, in a band of the figure's whole width."""

    def __init__(self, figure: Figure, bottom_px: float, across: Point, up: Point) -> None:
        height_px = WIDTH_PX * (up[1] - up[0]) / (across[1] - across[0])
        self.axes = figure.add_axes(
            (0, bottom_px / figure.bbox.height, 1, height_px / figure.bbox.height),
            xlim=across,
            ylim=up,
            autoscale_on=False,
        )
        self.axes.set_axis_off()
        self._apples = _apples()

    def box(
        self, x: float, y: float, width: float, height: float, colour: str, tilt: float = 0
    ) -> None:
        corner = x - width / 2, y - height / 2
        self.axes.add_patch(
            Rectangle(
                corner, width, height, angle=tilt, rotation_point="center", color=colour, lw=0
            )
        )

    def cone(self, apex: Point, left: Point, right: Point, colour: str) -> None:
        self.axes.add_patch(Polygon([apex, left, right], color=colour, alpha=0.16, lw=0, zorder=0))

    def apple(self, x: float, y: float) -> None:
        half = _SPRITE.width_px * _SPRITE.mm_per_px / 2
        extent = x - half, x + half, y - half, y + half
        self.axes.imshow(next(self._apples), extent=extent, zorder=3)

    def camera(self, x: float, y: float, field_mm: float, size_mm: float) -> None:
        """It looks at the level 0, from above or below."""
        away = size_mm if y > 0 else -size_mm
        self.cone((x, y), (x - field_mm / 2, 0), (x + field_mm / 2, 0), _VIEW)
        self.box(x, y + 0.3 * away, 0.6 * size_mm, 0.6 * size_mm, QUIET)
        self.box(x, y + 1.1 * away, size_mm, size_mm, INK)

    def lamp(self, x: float, y: float, aim: Point, size_mm: float, spread_mm: float) -> None:
        self.cone((x, y), (aim[0] - spread_mm, aim[1]), (aim[0] + spread_mm, aim[1]), _LAMP)
        tilt = 90 + np.degrees(np.arctan2(aim[1] - y, aim[0] - x))
        self.box(x, y, size_mm, size_mm / 3, _LAMP, tilt)

    def hood(self, left: float, right: float, bottom: float, top: float) -> None:
        xs, ys = (left, left, right, right), (bottom, top, top, bottom)
        self.axes.plot(xs, ys, color=_STEEL, lw=2.5)

    def say(
        self, x: float, y: float, text: str, side: Literal["left", "center", "right"] = "center"
    ) -> None:
        self.axes.text(x, y, text, ha=side, va="center", size=9, color=INK, bbox=_PLATE)

    def title(self, x: float, y: float, text: str) -> None:
        self.axes.text(x, y, text, va="center", size=10, weight="bold", color=INK)

    def arrow(self, start: Point, end: Point, style: str = "->") -> None:
        look = {"arrowstyle": style, "color": QUIET, "lw": 0.9, "shrinkA": 0, "shrinkB": 0}
        self.axes.annotate("", end, start, arrowprops=look)

    def guide(self, x: float, bottom: float, top: float) -> None:
        self.axes.plot((x, x), (bottom, top), color=QUIET, lw=0.5, ls=(0, (4, 3)), zorder=0)

    def span(self, start: Point, end: Point, text: str) -> None:
        self.arrow(start, end, "<->")
        x, y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        self.axes.text(x, y, text, ha="center", va="center", size=8.5, color=QUIET, bbox=_PLATE)


def belt() -> Bytes:
    config, height = load_line(shipped.ROOT / "config" / "line.yaml"), _BELT_HEIGHT_MM
    above, below = (station.offset_mm for station in config.stations)
    along_mm, across_mm = (side * height / _FOCAL_MM for side in _SENSOR_MM)
    figure = blank(1300)

    side = _Drawing(figure, 480, (-230, 1800), (-700, 560))
    side.title(-200, 510, "From the side")
    for left, right in ((-200, below - 80), (below + 80, 1620)):
        side.box((left + right) / 2, -7, right - left, 14, _BELT)
    side.box(below, -1.5, 160, 3, _BELT)
    side.camera(above, height, along_mm, 50)
    side.camera(below, -height, along_mm, 50)
    side.hood(20, 500, 110, 410)
    side.hood(200, 500, -40, -410)
    side.say(above + 45, height + 65, "station 1", "left")
    side.say(520, -height - 55, "station 2 looks up through\na gap in the carrier", "left")
    side.say(520, 360, "hoods keep daylight out", "left")
    side.span((above + 120, 0), (above + 120, height), f"{height} mm")
    side.box(0, _FRUIT_MM / 2, 16, 16, _SENSOR)
    side.say(-15, 125, "photo-eye", "right")
    side.arrow((-50, 100), (-10, 50))
    for x in (-130, above, below, 570, 825, 1325):
        side.apple(x, _FRUIT_MM / 2)
    for name, outlet in config.outlets.items():
        side.box(outlet.offset_mm, 40, outlet.width_mm, 60, _STEEL)
        side.say(outlet.offset_mm, 105, name)
    first, *_, last = config.outlets.values()
    side.span((first.offset_mm - 45, 190), (last.offset_mm + 45, 190), "a paddle for each outlet")
    side.box(1700, -70, 140, 90, _STEEL)
    side.say(1700, 10, "recheck")
    side.arrow((900, -80), (1250, -80))
    side.say(1075, -120, f"{config.belt.speed_mm_s:g} mm/s")
    side.guide(0, -650, 30)
    for row, (x, what) in enumerate(
        ((above, "station 1"), (below, "station 2"), (first.offset_mm, "the first outlet"))
    ):
        y = -500 - 65 * row
        side.guide(x, y - 20, 0)
        side.arrow((0, y), (x, y), "<->")
        side.say(x + 20, y, f"offset_mm: {x:g}, for {what}", "left")

    end = _Drawing(figure, 0, (-690, 790), (-80, 455))
    end.title(-668, 430, "Along the belt, at station 1")
    end.box(0, -5, 200, 10, _BELT)
    end.camera(0, height, across_mm, 45)
    for x in (-190, 190):
        end.lamp(x, 190 + _FRUIT_MM / 2, (0, 0), 90, 100)
    end.apple(0, _FRUIT_MM / 2)
    end.hood(-270, 270, 0, 400)
    end.say(290, 335, f"camera with a {_FOCAL_MM} mm lens,\nsquare to the belt", "left")
    end.say(290, 225, "a diffused lamp on each side,\nat about 45 degrees", "left")
    end.say(290, _FRUIT_MM / 2, "focus at the fruit's equator", "left")
    end.arrow((262, _FRUIT_MM / 2), (45, _FRUIT_MM / 2))
    end.say(-290, 30, "a matt belt,\ndark or blue", "right")
    end.arrow((-262, 20), (-105, -4))
    end.arrow((-across_mm / 2, -25), (across_mm / 2, -25), "<->")
    end.say(0, -52, f"the picture covers {across_mm:.0f} mm")
    return as_bgr(figure)


def rollers() -> Bytes:
    config = load_line(shipped.ROOT / "config" / "rollers.yaml")
    assert config.rollers
    pitch, view, lanes = config.rollers.pitch_mm, config.rollers.view_mm, config.rollers.lanes_mm
    middle, height = config.stations[0].offset_mm, _ROLLERS_HEIGHT_MM
    field = _SENSOR_MM[0] * height / _FOCAL_MM
    cups = middle + pitch * np.arange(-9, 21)
    figure = blank(1450)

    side = _Drawing(figure, 430, (-330, 3120), (-430, 2230))
    side.title(-290, 2160, "From the side")
    for cup, x in enumerate(cups.tolist()):
        side.axes.add_patch(Circle((x + pitch / 2, -52), 30, color=QUIET, lw=0))
        if cup % 7 != 5 and (x < 1900 or cup % 3 == 0):
            side.apple(x, 0)
    side.camera(middle, height, field, 80)
    side.say(2 * middle - 20, height + 80, f"one camera with a {_FOCAL_MM} mm lens", "left")
    side.hood(60, 2 * middle - 60, 90, height + 170)
    side.say(2 * middle - 20, 1300, "a hood keeps daylight out", "left")
    side.span((-150, 0), (-150, height), f"{height:,} mm")
    side.box(middle, 420, field + 60, 26, _LAMP)
    side.say(
        2 * middle - 20,
        420,
        "a diffused bar of lamps on each side of\nthe lanes, outside the picture",
        "left",
    )
    side.box(0, -120, 30, 50, _SENSOR)
    side.say(-35, -160, "cup\nsensor", "right")
    for name, outlet in config.outlets.items():
        side.box(outlet.offset_mm, -115, outlet.width_mm, 50, _STEEL)
        side.say(outlet.offset_mm, -185, name)
    side.box(2920, -130, 220, 130, _STEEL)
    side.say(2920, -10, "recheck")
    side.arrow((1950, 130), (2550, 130))
    side.say(2250, 190, f"{config.belt.speed_mm_s:g} mm/s")
    side.span((middle - view / 2, -150), (middle + view / 2, -150), f"view_mm: {view:g}")
    first = next(iter(config.outlets.values())).offset_mm
    side.guide(0, -390, -140)
    for y, x, what in ((-260, middle, "the station"), (-360, first, "the first outlet")):
        side.guide(x, y - 30, -215)
        side.arrow((0, y), (x, y), "<->")
        side.say(x + 30, y, f"offset_mm: {x:g}, for {what}", "left")

    top = _Drawing(figure, 0, (-field / 2 - 40, field / 2 + 330), (-240, 290))
    top.title(-field / 2 - 20, 250, "From above")
    top.box(0, 0, field, 290, "#15171a")
    for cup in range(-6, 7):
        for lane, aside in enumerate(lanes):
            for x in (cup - 0.5, cup + 0.5):
                top.box(x * pitch, -aside, 44, 0.9 * _LANE_MM, QUIET)
            if (cup + 3 * lane) % 7 != 2:
                top.apple(cup * pitch, -aside)
    for lane, aside in enumerate(lanes, 1):
        top.say(field / 2 + 15, -aside, f"lane {lane}, at {aside:g} mm", "left")
    top.arrow((-5 * pitch, 170), (-4 * pitch, 170), "<->")
    top.say(-4 * pitch + 15, 170, f"pitch_mm: {pitch:g}", "left")
    top.arrow((2 * pitch, 170), (4 * pitch, 170))
    top.say(4 * pitch + 15, 170, "travel: right", "left")
    top.span((-view / 2, -185), (view / 2, -185), "view_mm: each fruit turns once over this length")
    return as_bgr(figure)
