"""The fruit that a live simulation feeds, with their frames prepared ahead."""

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from station.config.board import SIMULATED
from station.config.line import LineConfig
from station.grading.limits import size_class
from station.grading.verdict import Doubt
from station.images.folder import Folder
from station.line.routing import Program, route
from station.parallel import in_parallel
from station.sim.audit import Audit
from station.sim.belt import Body
from station.sim.camera import Frames, OpenSensor
from station.sim.cutouts import SCENE, Cutouts
from station.sim.orchard import Sides, pick, true_grade
from station.sim.photographs import Photographs
from station.sim.rig import Exposure
from station.sim.roller_frames import RollerFrames
from station.sim.tally import UNSCORED, Earned, earned_by, is_among
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.view import View

__all__ = ["MOST_FRUIT", "SCENE", "Regraded", "Stock", "prepare_stock"]

MOST_FRUIT = 200
_PHOTOGRAPHED_MM = 30.0  # what the photo-eye sees; a fruit's size comes from its pictures


@functools.lru_cache(maxsize=64)
def _shuffled(count: int, seed: int) -> list[int]:
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return order


class _LastViews:
    """Most changes of program leave the measuring as it was, and need only new verdicts."""

    def __init__(self) -> None:
        self._last: tuple[object, list[list[View]]] = None, []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _LastViews, ()  # the rig's process has no use for them

    def of(self, frames: Sequence[Frames], measurers: Sequence[Measurer]) -> list[list[View]]:
        settings = [(m.version, m.optics and m.optics.calibration) for m in measurers]
        measured_with, views = self._last
        if settings != measured_with:
            views = list(in_parallel(_measured, zip(frames, measurers, strict=True)))
            self._last = settings, views
        return views


def _measured(station: tuple[Frames, Measurer]) -> list[View]:
    frames, measurer = station
    pictures = map(frames.open(), range(len(frames)))
    return [measurer.inspect(Frame.of(one.pixels, one.pixel_format)).view for one in pictures]


@dataclass(frozen=True)
class Stock:
    """Fruit that are fed over and over in a seeded order, each once in a lap."""

    diameters_mm: Sequence[float]
    frames: Sequence[Frames]
    """By station. There are none on rollers, or unless every camera is simulated."""
    seed: int
    fruit: Sequence[Sides] = ()
    """The truth about each. Photographs have none."""
    sensors: Sequence[OpenSensor] = field(default=(), compare=False)
    """By station."""
    outlets: Sequence[Earned] = ()
    true_outlets: Sequence[Earned | None] = ()
    _views: _LastViews = field(default_factory=_LastViews, compare=False, repr=False)

    def which(self, number: int) -> int:
        lap, place = divmod(number, len(self.diameters_mm))
        return _shuffled(len(self.diameters_mm), self.seed * 1_000_003 + lap)[place]

    def scene(self, exposure: Exposure, rollers: bool) -> object:
        """What a sensor needs to make an exposure's frame."""
        if rollers:
            shown = [each._replace(number=self.which(each.number)) for each in exposure.shown]
            return exposure.cup_mm, shown
        return -1 if exposure.number is None else self.which(exposure.number)

    def diameter_mm(self, number: int) -> float:
        return self.diameters_mm[self.which(number)]

    def earns(self, number: int) -> Earned:
        return self.outlets[self.which(number)] if self.outlets else UNSCORED

    def deserves(self, number: int) -> Earned | None:
        """The outlet of its true grade and size, if that is known and there is one."""
        return self.true_outlets[self.which(number)] if self.true_outlets else None

    def views(self, measurers: Sequence[Measurer]) -> list[list[View]]:
        """What each station makes of each fruit, and last of the bare belt."""
        return self._views.of(self.frames, measurers)

    def graded(self, program: Program, measurers: Sequence[Measurer]) -> Stock:
        """With the outlets that each fruit earns and deserves, found with no line involved."""
        seen = list(zip(*self.views(measurers), strict=True))[:-1] if self.frames else []
        outlets = [program.outlets_for(program.judge.judge(views)) for views in seen]
        return replace(
            self,
            outlets=list(map(earned_by, outlets)),
            true_outlets=[_true_outlet(sides, program) for sides in self.fruit],
        )


def _true_outlet(sides: Sides, program: Program) -> Earned | None:
    recipe = program.judge.recipe
    if recipe.size_by != "diameter" or recipe.colour_bands:  # of which no truth is kept
        grade = true_grade(sides, recipe)
        return tuple(name for name, outlet in program.outlets.items() if grade in outlet.grades)
    size = size_class(recipe, sides[0].diameter_mm)
    outlet = route(program.outlets, true_grade(sides, recipe), size, sized=True)
    return None if isinstance(outlet, Doubt) else earned_by(outlet)


class Regraded:
    """A stock whose fruit are held to the program that was in force at their photo-eye."""

    def __init__(self, stock: Stock, audit: Audit | None = None) -> None:
        self.audit = audit
        self.stocks = [(0, stock)]
        """Each with the number of the first fruit that it applies to."""
        self.diameter_mm = stock.diameter_mm
        self._landed = self._as_deserved = 0

    def earns(self, number: int) -> Earned | None:
        return self.audit.earns(number) if self.audit else self._stock_of(number).earns(number)

    def landed(self, body: Body) -> None:
        deserved = self._stock_of(body.number).deserves(body.number)
        self._landed += 1
        self._as_deserved += is_among(body.landed, deserved)

    def report(self, fed: int) -> dict[str, float | None]:
        """How many different fruit were fed, and how many of those that landed did so truly."""
        stock = self._stock_of(0)
        known = stock.fruit and self._landed
        return {
            "distinct_fruit": min(fed, len(stock.diameters_mm)),
            "true_grade_pct": round(100 * self._as_deserved / self._landed, 1) if known else None,
        }

    def _stock_of(self, number: int) -> Stock:
        return next(stock for first, stock in reversed(self.stocks) if number >= first)


def prepare_stock(config: LineConfig, folder: Path) -> Stock:
    """Write the frames into `folder`, so that neither rendering nor decoding limits the rate."""
    stock = _on_rollers(config, folder) if config.rollers else _on_a_belt(config, folder)
    if all(station.camera.driver == SIMULATED for station in config.stations):
        return stock
    return replace(stock, frames=(), fruit=())  # the verdicts will not be about these fruit


def _on_a_belt(config: LineConfig, folder: Path) -> Stock:
    simulation, stations = config.simulation, range(len(config.stations))
    frames: list[Frames] = []
    fruit: list[Sides] = []
    if root := simulation.pictures:
        photographed = Folder(root).fruit()[:MOST_FRUIT]
        for station in stations:
            shots = [next((s for s in of if s.station == station), of[0]) for of in photographed]
            frames.append(Photographs.write(folder / str(station), root, shots))
        diameters_mm = [_PHOTOGRAPHED_MM] * len(photographed)
    else:
        fruit = _picked(config, len(stations))
        for station in stations:
            # No fruit lies quite in the middle of its picture.
            placed = [(sides[station], i % 5 - 2.0, i % 7 - 3.0) for i, sides in enumerate(fruit)]
            frames.append(Cutouts.write(folder / f"{station}.rgb", placed))
        diameters_mm = [sides[0].diameter_mm for sides in fruit]
    return Stock(diameters_mm, frames, simulation.seed, fruit, [each.open for each in frames])


def _on_rollers(config: LineConfig, folder: Path) -> Stock:
    fruit = _picked(config, sides=2)
    frames = RollerFrames.write(folder / "peels.rgb", fruit, config)
    diameters_mm = [sides[0].diameter_mm for sides in fruit]
    return Stock(diameters_mm, (), config.simulation.seed, fruit, [frames.open])


def _picked(config: LineConfig, sides: int) -> list[Sides]:
    simulation = config.simulation
    count = MOST_FRUIT if simulation.count is None else min(max(simulation.count, 1), MOST_FRUIT)
    return pick(simulation.fruit, count, sides, simulation.seed)
