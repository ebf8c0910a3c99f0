"""Compile or load every kernel before the first fruit needs one."""

from station.config.calibration import Calibration
from station.config.recipe import Segmentation
from station.sim.fruit import Fruit, Spot
from station.sim.render import Scene, expose, render
from station.vision.measure import Measurer
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame

_SCENE = Scene(320, 240, 0.45, "white")
_FRUIT = (
    Fruit(pole=(0.6, 0.1), spots=(Spot(-20, -10, 5),)),
    Fruit(spots=(Spot(30, 0, 45, "mould"),)),
)


def warm_up(pixel_format: str = "BayerRG8") -> None:
    """Measure fruit that between them take every branch, with samples of this format's size."""
    unscaled = Measurer(
        Segmentation(russet=True),
        scaled=False,
        optics=Optics(Calibration(mm_per_px=_SCENE.mm_per_px)),
    )
    for fruit in _FRUIT:
        frame = Frame.of(expose(render(_SCENE, fruit), pixel_format), pixel_format)
        inspection = unscaled.inspect(frame)
        assert inspection.crop and inspection.outline is not None
        inspection.crop.grid.from_frame(inspection.outline)  # as keeping its picture does
