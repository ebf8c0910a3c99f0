"""A line config: the machine, and nothing that changes from lot to lot."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from station.config import document
from station.config.board import MAX_DROPS, MAX_PLC_OUTPUTS, SIMULATED, Board
from station.config.camera import CameraConfig, Region, with_shares
from station.config.document import RelativePath, Section, SettingError
from station.config.fit import check_fit
from station.config.packing import FillCount, FillKg, Share, Weigher
from station.config.recipe import Name, find_recipe
from station.config.rollers import MAX_LANES, Rollers
from station.errors import InputError

MAX_STATIONS = 4
RENDERED_MM_PER_PX = 0.058  # the simulated camera's scale, so that it needs no calibration file
RENDERED_PX = 2592, 1944
CLOCK_COUNT_S = 64e-6  # without an encoder, the board counts these instead

Output = Annotated[int, Field(ge=0, lt=MAX_PLC_OUTPUTS, description="the board's output number")]


class Belt(Section):
    speed_mm_s: float = Field(gt=0, le=300_000, description="the usual speed")
    max_speed_mm_s: float | None = Field(None, gt=0, description="10% over the usual by default")
    counts_per_mm: float | None = Field(
        gt=0, le=1000, description="of the encoder; null if there is none"
    )
    tolerance_mm: float = Field(3, ge=0, description="how far a fruit may slip or roll")
    max_fruit_mm: float = Field(120, gt=0, le=1000, description="anything longer is two fruit")

    @model_validator(mode="after")
    def _max_is_not_less(self) -> Self:
        if self.fastest_mm_s < self.speed_mm_s:
            raise SettingError(("max_speed_mm_s",), "is under speed_mm_s. Raise it.")
        return self

    @property
    def fastest_mm_s(self) -> float:
        return self.max_speed_mm_s or 1.1 * self.speed_mm_s

    @property
    def mm_per_count(self) -> float:
        return 1 / self.counts_per_mm if self.counts_per_mm else self.speed_mm_s * CLOCK_COUNT_S


class PhotoEye(Section):
    active_low: bool = Field(True, description="whether a fruit pulls the board's input low")
    debounce_ms: float = Field(1, ge=0, le=50)


class Station(Section):
    offset_mm: float = Field(ge=0, description="from the photo-eye to the middle of the view")
    camera: CameraConfig
    trigger_output: Output | None = Field(None, description="the output that triggers the camera")
    trigger_active_low: bool = False
    calibration: RelativePath | None = None
    roi_px: Region | None = Field(
        None, description="the [left, top, width, height] of the frame in which to look for fruit"
    )


class Servo(Section):
    rest_us: int = Field(1000, ge=500, le=2500, description="the pulse width at rest")
    out_us: int = Field(2000, ge=500, le=2500)


class Motor(Section):
    lag_ms: float = Field(ge=0, le=2000, description="from switching on to meeting the fruit")
    pulse_ms: float = Field(ge=0.1, le=2000, description="how long it is switched on")
    active_low: bool = False
    servo: Servo | None = None


class Outlet(Motor):
    output: Output | None = Field(None, description="the board's output number")
    outputs: tuple[Output, ...] = Field(
        (), max_length=MAX_LANES, description="in place of `output`, one for each lane"
    )
    offset_mm: float = Field(gt=0, description="from the photo-eye, or from the transfer push")
    width_mm: float = Field(gt=0, description="the length of belt that the paddle clears")
    grades: tuple[Name, ...] = Field(description="the grades that leave here")
    sizes: tuple[Name, ...] = Field((), description="the size classes; all of them if left out")
    colours: tuple[Name, ...] = Field((), description="the colour bands; all of them if left out")
    share: Share | None = None
    fill_count: FillCount | None = None
    fill_kg: FillKg | None = None
    lamp: int | None = Field(
        None, ge=0, lt=MAX_DROPS, description="the number of its full lamp and button on the PLC"
    )
    full_output: Output | None = Field(None, description="is pulsed when a carton closes")
    change_s: float | None = Field(
        None, ge=0, le=3600, description="how long its carton changer takes; none if by hand"
    )

    @property
    def by_lane(self) -> tuple[int, ...]:
        """Each lane's output."""
        return self.outputs if self.output is None else (self.output,)


class Paddle(NamedTuple):
    """What sends one lane's fruit to one outlet."""

    name: str
    lane: int
    output: int
    outlet: Outlet


class Transfer(Motor):
    """The push motor moves each fruit from the last station onto the sorting belt."""

    output: Output
    timeout_ms: int = Field(500, ge=10, le=60_000, description="push even with no verdict")


class Simulation(Section):
    rate_per_s: float = Field(2, gt=0, le=1500, description="fruit fed each second")
    seed: int = Field(0, ge=0)
    count: int | None = Field(None, ge=0, description="how many to feed; no end if left out")
    fruit: Literal["apple", "orange", "pomegranate", "loquat"] = "apple"
    pictures: RelativePath | None = Field(None, description="a folder to show instead")
    faults: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        {}, description="the chance of each, for each fruit"
    )
    slip_mm: float = Field(0, ge=0, le=100, description="the most that a fruit or a cup slips")
    lag_jitter_ms: float = Field(0, ge=0, le=100, description="the most that a stroke's lag is out")
    offset_error_mm: float = Field(0, ge=0, le=100, description="the most that an offset is out")


class Records(Section):
    pictures_mb: float = Field(2000, ge=0, description="the disk budget for pictures of fruit")
    features_mb: float = Field(2000, ge=0, description="the disk budget for feature vectors")
    fruit_mb: float = Field(10_000, ge=0, description="the disk budget for each fruit's own row")
    thin_old_records: bool = Field(
        False, description="whether those two budgets may thin what 0.1.0 stored"
    )
    raw_every: int | None = Field(
        None, ge=1, description="keep raw frames of one fruit in this many"
    )
    raw_mb: float = Field(10_000, ge=0, description="the disk budget for raw frames")


class Console(Section):
    host: str = Field("127.0.0.1", description="the address to listen on")
    port: int = Field(8080, ge=1, le=65535)
    names: tuple[str, ...] = Field((), description="the host names by which people reach it")
    training_pictures: RelativePath | None = Field(None, description="to explain grades by")


class Mqtt(Section):
    host: str
    port: int = Field(1883, ge=1, le=65535)
    topic: str = Field("station", pattern=r"^[^#+]+$", description="before /fruit and the like")
    username: str | None = None
    password_file: RelativePath | None = None
    tls: bool = False


class LineConfig(Section):
    format: int = Field(1, ge=1, le=1)
    name: Name = "line"
    recipe: str = Field(description="the first start's recipe: a shipped name or a path")
    state_dir: RelativePath = Field(
        Path("state"), validate_default=True, description="for the control socket and the state"
    )
    board: Board
    belt: Belt
    photo_eye: PhotoEye | None = Field(PhotoEye(), description="null if there is none")
    stations: tuple[Station, ...] = Field(min_length=1, max_length=MAX_STATIONS)
    transfer: Transfer | None = None
    rollers: Rollers | None = None
    weigher: Weigher | None = None
    outlets: dict[Name, Outlet] = Field(min_length=1, max_length=MAX_DROPS)
    max_rechecks_in_a_row: int = Field(30, ge=0, description="0 for no limit")
    records: Records = Records()
    console: Console | None = Field(Console(), description="null for none")
    mqtt: Mqtt | None = None
    simulation: Simulation = Simulation()

    @field_validator("recipe")
    @classmethod
    def _recipe_exists(cls, recipe: str, info: ValidationInfo) -> str:
        try:
            return str(find_recipe(recipe, info.context or Path()))
        except InputError as error:
            raise SettingError((), f"is {recipe!r}. {error}") from None

    @field_validator("stations")
    @classmethod
    def _share_links(cls, stations: tuple[Station, ...]) -> tuple[Station, ...]:
        pairs = zip(stations, with_shares([s.camera for s in stations]), strict=True)
        return tuple(s.model_copy(update={"camera": camera}) for s, camera in pairs)

    @model_validator(mode="after")
    def _can_sort(self) -> Self:
        check_fit(self)
        return self

    @property
    def simulated(self) -> bool:
        return self.board.port == SIMULATED

    @property
    def lanes(self) -> int:
        return len(self.rollers.lanes_mm) if self.rollers else 1

    @property
    def paddles(self) -> list[Paddle]:
        return [
            Paddle(name, lane, output, outlet)
            for name, outlet in self.outlets.items()
            for lane, output in enumerate(outlet.by_lane)
        ]

    @property
    def seen_mm(self) -> float:
        """The offset by which a fruit has had its last frame."""
        beyond_mm = self.rollers.view_mm / 2 if self.rollers else 0
        return self.stations[-1].offset_mm + beyond_mm

    @property
    def rendered_mm_per_px(self) -> float:
        """A simulated camera over rollers just takes in the view and the lanes."""
        if not (rollers := self.rollers):
            return RENDERED_MM_PER_PX
        field_mm = rollers.view_mm, 2 * max(map(abs, rollers.lanes_mm))
        return max(
            (mm + rollers.pitch_mm) / px for mm, px in zip(field_mm, RENDERED_PX, strict=True)
        )

    @property
    def slack_mm(self) -> float:
        """How far a fruit may be from where the controller believes it to be."""
        # The belt moves under a transfer stroke by anything from nothing to its fastest.
        stroke_mm = self.belt.fastest_mm_s * self.transfer.lag_ms / 1000 if self.transfer else 0
        # A PLC may see the fruit a scan late, and fire a scan late.
        scans_mm = 2 * self.belt.fastest_mm_s * self.board.scan_s
        return self.belt.tolerance_mm + stroke_mm / 2 + self.belt.mm_per_count + scans_mm

    @property
    def rows_per_s(self) -> float:
        """The most cups, or the most fruit of full size, that pass in one lane."""
        pitch_mm = self.rollers.pitch_mm if self.rollers else self.belt.max_fruit_mm
        return self.belt.fastest_mm_s / pitch_mm

    @property
    def records_per_s(self) -> float:
        """Each row gives two edges and its triggers; each fruit a command, its fate, a weight."""
        in_a_lane = 2 + bool(self.weigher) + 2 * bool(self.transfer)
        return self.rows_per_s * (2 + len(self.stations) + self.lanes * in_a_lane)

    @property
    def poll_s(self) -> float:
        """How long a PLC's poll takes on this line. Any other board speaks at once."""
        return self.board.poll_s(self.records_per_s)

    @property
    def placing_mm(self) -> float:
        """How well a free-running frame must place a fruit: to aim by, or just to know which."""
        if self.rollers:
            return self.rollers.seat_mm / 2
        return self.belt.max_fruit_mm / 6 if self.photo_eye else self.belt.tolerance_mm


def load_line(path: Path) -> LineConfig:
    return document.read(path, LineConfig)
