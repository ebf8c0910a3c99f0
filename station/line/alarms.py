"""What can go wrong, what the line does about it, and what a person should do."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum


class Effect(StrEnum):
    WARNS = "warns"
    PAUSES = "pauses"
    """The feeder stops, and starts again by itself when the cause has gone."""
    LATCHES = "latches"
    """The feeder stops until an operator resets the line and starts it."""


class Kind(Enum):
    EMERGENCY_STOP = (
        Effect.LATCHES,
        "The emergency stop was pressed",
        "Release it, clear the belt, then reset.",
    )
    EYE_BLOCKED = (
        Effect.LATCHES,
        "The photo-eye stays blocked",
        "Clear the jam or wipe the photo-eye, then reset.",
    )
    ENCODER_STILL = (
        Effect.LATCHES,
        "The belt runs, but the encoder does not turn",
        "Check the encoder's coupling and cable, then reset.",
    )
    REVERSE_TRAVEL = (
        Effect.LATCHES,
        "The belt ran backwards",
        "Clear the belt, then reset. If it runs forwards, swap the encoder's A and B wires.",
    )
    OVERSPEED = (
        Effect.LATCHES,
        "The belt is too fast for the paddles",
        "Slow it to belt.speed_mm_s, then reset.",
    )
    CUPS_LOST = (
        Effect.LATCHES,
        "The cup sensor is silent, or out of step with the encoder",
        "Check the sensor, the encoder's coupling and rollers.pitch_mm, then reset.",
    )
    RECHECK_RUN = (
        Effect.LATCHES,
        "Every fruit is going to recheck",
        "See the causes of the rechecks; check the recipe, lights and spacing; then reset.",
    )
    STATE_DAMAGED = (
        Effect.LATCHES,
        "Some of what the line resumes with was damaged",
        "Check the lot and the recipe, then reset. `station check` lists any damage that is left.",
    )
    BOARD_LOST = (
        Effect.PAUSES,
        "The motor board does not answer",
        "Check its cable and power. Regrade the fruit that reach recheck.",
    )
    CAMERA_LOST = (
        Effect.PAUSES,
        "A camera is not delivering frames",
        "Check its cable and power. Regrade the fruit that reach recheck.",
    )
    NOT_TARED = (
        Effect.PAUSES,
        "The empty cups have yet to be weighed, or the chain's marked cup to come round",
        "Run the chain, and the feeder starts by itself. After two laps, check the weigh cell.",
    )
    NO_WEIGHTS = (
        Effect.WARNS,
        "The weigh cell gives no weights",
        "Check its amplifier and weigher.offset_mm. Where weight matters, fruit go to recheck.",
    )
    TARE_DRIFT = (
        Effect.WARNS,
        "Empty cups no longer weigh what they did",
        "Clean the cups and the weigh bridge. Reset to accept the present tares.",
    )
    WEIGHTS_DISAGREE = (
        Effect.WARNS,
        "The weights and the pictures' estimates disagree",
        "Check the cell with a test weight and the camera with a ball, then the recipe's density.",
    )
    BOARD_REBOOTED = (
        Effect.WARNS,
        "The motor board restarted",
        "If it happens again, check its power supply and the motors' flyback diodes.",
    )
    ENCODER_GAP = (
        Effect.WARNS,
        "The encoder fell silent when the belt may have been moving, so its fruit go to recheck",
        "If the belt was stopped, wire the belt-running input. If not, check the encoder's cable.",
    )
    LIGHT_DRIFT = (
        Effect.WARNS,
        "The light has drifted",
        "Check the lamps, their covers and for daylight. Reset to accept the present light.",
    )
    LENS_DIRTY = (
        Effect.WARNS,
        "The same mark shows on every fruit",
        "Wipe the lens, and the window in front of it.",
    )
    LENS_BLOCKED = (
        Effect.WARNS,
        "The camera sees no fruit",
        "Check for a leaf or a cap on the lens, that the lamps are on, and the station's offset.",
    )
    LANE_EMPTY = (
        Effect.WARNS,
        "One lane has no fruit while the others do",
        "Check its feed for a jam, its lamps, and its place in rollers.lanes_mm.",
    )
    OUTLETS_FULL = (
        Effect.WARNS,
        "Fruit ride on to recheck, since every outlet that takes them is full",
        "Change the cartons, and press each outlet's button or run `station ctl emptied OUTLET`.",
    )
    CARTON_UNSURE = (
        Effect.WARNS,
        "A carton may hold more fruit than were counted",
        "Count or weigh it when it closes.",
    )
    DISK = (
        Effect.WARNS,
        "Records cannot be written, though sorting goes on",
        "Free some space on the disk, or check it for faults.",
    )
    DISK_LOW = (
        Effect.WARNS,
        "The disk is filling up",
        "Move old backups and recordings to another disk. Lower budgets would free no space.",
    )
    RECORDS_DAMAGED = (
        Effect.WARNS,
        "Part of the records is damaged, though sorting and counting go on",
        "At the next break, stop the service and run `station repair`.",
    )
    CONFIG_CHANGED = (
        Effect.WARNS,
        "The config's recipe or outlets have changed",
        "Check the Recipe page. Reset clears this.",
    )
    HELPER_DOWN = (
        Effect.WARNS,
        "A helper process has stopped",
        "See the log. Two lanes on one computer need different console ports.",
    )
    BROKER_LOST = (
        Effect.WARNS,
        "Records are not being published",
        "Check the broker, and `mqtt` in the config. They are sent once it takes them.",
    )
    OVERLOAD = (
        Effect.WARNS,
        "Fruit arrive faster than they can be measured, and the excess goes to recheck",
        "Slow the feeder.",
    )

    def __init__(self, effect: Effect, message: str, remedy: str) -> None:
        self.effect, self.message, self.remedy = effect, message, remedy


def lane_name(lane: int) -> str:
    return f"lane {lane + 1}"


@dataclass(frozen=True, slots=True)
class Alarm:
    kind: Kind
    source: str = ""
    """Which station or lane, where there are several."""
    detail: str = ""
    active: bool = True
    acknowledged: bool = False

    @property
    def code(self) -> str:
        return self.kind.name.lower()

    @property
    def text(self) -> str:
        where = f" ({self.source})" if self.source else ""
        return f"{self.kind.message}{where}{': ' if self.detail else ''}{self.detail.rstrip('.')}."


class Alarms:
    def __init__(self) -> None:
        self._active: dict[tuple[Kind, str], Alarm] = {}
        self.changes: list[Alarm] = []
        """Each alarm as it is raised and as it clears, for whoever logs them to take away."""

    @property
    def active(self) -> list[Alarm]:
        return list(self._active.values())

    def __contains__(self, kind: Kind) -> bool:
        return any(active is kind for active, _ in self._active)

    def any(self, *effects: Effect) -> bool:
        return any(kind.effect in effects for kind, _ in self._active)

    def sound(self, kind: Kind, source: str = "", detail: str = "") -> None:
        if earlier := self._active.get((kind, source)):
            self._active[kind, source] = replace(earlier, detail=detail)
        else:
            self._active[kind, source] = Alarm(kind, source, detail)
            self.changes.append(self._active[kind, source])

    def show(self, kind: Kind, present: bool, source: str = "", detail: str = "") -> None:
        """Sound or clear an alarm that follows a condition."""
        if present:
            self.sound(kind, source, detail)
        else:
            self.clear(kind, source)

    def acknowledge(self, code: str) -> None:
        """Someone has seen it. That changes nothing on the line."""
        for key, alarm in self._active.items():
            if alarm.code == code:
                self._active[key] = replace(alarm, acknowledged=True)

    def clear(self, kind: Kind, source: str = "") -> None:
        if alarm := self._active.pop((kind, source), None):
            self.changes.append(replace(alarm, active=False))

    def reset(self) -> None:
        """Clear what only an operator can. A cause that is still there sounds again."""
        for alarm in self.active:
            is_news = alarm.kind in (Kind.BOARD_REBOOTED, Kind.ENCODER_GAP, Kind.CONFIG_CHANGED)
            if alarm.kind.effect == Effect.LATCHES or is_news:
                self.clear(alarm.kind, alarm.source)
