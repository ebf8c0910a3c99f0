"""Pictures of what was measured. All are BGR."""

import textwrap
from collections.abc import Iterator

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame
from station.vision.pixels.masks import fill_polygon
from station.vision.pixels.sampling import CENTRE, Grid, sample
from station.vision.skin.kinds import DEFECT_NAMES, FIRST_DEFECT, Kind
from station.vision.view import View

type Colour = tuple[int, int, int]

BACKGROUND, SOUND, DEFECT = 0, 1, 2
OUTLINE_BGR = 255, 220, 0
_KIND_BGRS: dict[int, Colour] = {
    Kind.OTHER: (160, 60, 0),
    Kind.SOUND: (70, 70, 70),
    Kind.END: (255, 255, 255),
    Kind.DECAY: (255, 0, 255),
    Kind.DAMAGE: (255, 90, 30),
    Kind.BLEMISH: (120, 255, 0),
}
_OWN_KIND_BGRS = (0, 255, 255), (0, 140, 255), (200, 170, 255), (255, 160, 170)
_SHIFT = 4  # OpenCV draws at sub-pixel positions given in fixed point
_FONT, _TEXT_SCALE, _LETTER_PX, _LINE_PX = cv2.FONT_HERSHEY_SIMPLEX, 0.48, 8, 20
_LEAST_CAPTION_PX = 480
_PAPER, _INK = 24, (235, 235, 235)


def colour_of(kind: int) -> Colour:
    return _KIND_BGRS.get(kind) or _OWN_KIND_BGRS[(kind - len(Kind)) % len(_OWN_KIND_BGRS)]


def label_image(inspection: Inspection, frame: Frame) -> Bytes:
    """BACKGROUND, SOUND or DEFECT for each pixel of the frame."""
    labels = np.zeros((frame.height_px, frame.width_px), np.uint8)
    if inspection.outline is None or inspection.skin is None:
        return labels
    fill_polygon(inspection.outline - np.float32(CENTRE), labels)
    marked = (inspection.skin.defects.mask > 0) * np.uint8(255)
    defects = cv2.warpAffine(marked, inspection.skin.crop.grid.affine(), labels.shape[::-1])
    labels[(defects > 127) & (labels == SOUND)] = DEFECT
    return labels


def annotated(inspection: Inspection, frame: Frame, side_px: int = 480) -> Bytes:
    """The fruit with its outline, defects and pole; or an empty frame."""
    box = (
        inspection.crop.grid
        if inspection.crop
        else Grid(0.0, 0.0, 1.0, frame.width_px, frame.height_px)
    )
    zoom = side_px / max(box.width, box.height)
    size = (max(round(side * zoom), 1) for side in (box.width, box.height))
    grid = Grid(box.left_px, box.top_px, box.step_px / zoom, *size)
    picture, skin = from_planes(sample(frame, grid)), inspection.skin
    if inspection.outline is None or skin is None:
        return picture

    def trace(points: Array, colour: Colour) -> None:
        fixed = np.round(grid.from_frame(points) * 2**_SHIFT).astype(np.int32)
        cv2.polylines(picture, [fixed], True, colour, 1 + grid.width // 400, cv2.LINE_AA, _SHIFT)

    trace(inspection.outline, OUTLINE_BGR)
    for contour, colour in _edges(skin.defects.mask):
        trace(box.to_frame(contour[:, 0]), colour)
    if pole := skin.pole:
        turn = np.linspace(0, 2 * np.pi, 24)
        ring = (pole.x, pole.y) + pole.radius * np.column_stack([np.cos(turn), np.sin(turn)])
        trace(box.to_frame(ring), colour_of(Kind.END))
    return picture


def trace_defects(picture: Array, kinds: Array) -> None:
    """Draw on a picture of the same size as `kinds`."""
    for contour, colour in _edges(kinds):
        cv2.polylines(picture, [contour], True, colour, 1, cv2.LINE_AA)


def _edges(kinds: Array) -> Iterator[tuple[Array, Colour]]:
    for kind in np.unique(kinds[kinds > 0]).tolist():
        mask = (kinds == kind).view(np.uint8)
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            yield contour, colour_of(kind)


def legend_of(view: View) -> list[tuple[str, Colour]]:
    """What each colour of `annotated` stands for, with how much of this view each defect covers."""
    if view.features is None:
        return []
    pcts = [*((name, view.value(f"{name}_pct")) for name in DEFECT_NAMES), *view.own_kinds]
    return [
        *legend_of_defects(pcts),
        ("outline", OUTLINE_BGR),
        ("stem or calyx", colour_of(Kind.END)),
    ]


def legend_of_defects(pcts: list[tuple[str, float | None]]) -> list[tuple[str, Colour]]:
    kinds = enumerate(pcts, FIRST_DEFECT)
    return [(f"{name} {pct or 0:.1f}%", colour_of(kind)) for kind, (name, pct) in kinds]


def captioned(picture: Bytes, title: str, text: str, legend: list[tuple[str, Colour]]) -> Bytes:
    width = max(picture.shape[1], _LEAST_CAPTION_PX)
    lines = [title, *textwrap.wrap(text, width // _LETTER_PX - 2)]
    columns = width // (20 * _LETTER_PX)
    height = _LINE_PX * (len(lines) - (-len(legend) // columns)) + _LINE_PX // 2
    paper = np.full((len(picture) + height, width, 3), _PAPER, np.uint8)
    paper[: len(picture), : picture.shape[1]] = picture
    for row, line in enumerate(lines, 1):
        write(paper, line, _LETTER_PX, len(picture) + row * _LINE_PX, bold=row == 1)
    for i, (name, colour) in enumerate(legend):
        x = _LETTER_PX + i % columns * width // columns
        y = len(picture) + (len(lines) + 1 + i // columns) * _LINE_PX
        cv2.rectangle(paper, (x, y - 10), (x + 10, y), colour, cv2.FILLED)
        write(paper, name, x + 2 * _LETTER_PX, y)
    return paper


def write(picture: Array, text: str, x: int, y: int, bold: bool = False) -> None:
    printable = text.encode(errors="replace").decode()  # a file's name may not be valid text
    cv2.putText(picture, printable, (x, y), _FONT, _TEXT_SCALE, _INK, 1 + bold, cv2.LINE_AA)


def label(picture: Array, text: str, x: int, y: int, scale: float, colour: Colour) -> None:
    """A plate of this colour, centred on a point."""
    scale = max(scale, _TEXT_SCALE)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    left, base, pad = x - width // 2, y + height // 2, height // 3
    cv2.rectangle(
        picture,
        (left - pad, base - height - pad),
        (left + width + pad, base + pad),
        colour,
        cv2.FILLED,
    )
    cv2.putText(picture, text, (left, base), _FONT, scale, (_PAPER,) * 3, 1, cv2.LINE_AA)


def from_planes(rgb: Bytes) -> Bytes:
    return np.ascontiguousarray(rgb[::-1].transpose(1, 2, 0))
