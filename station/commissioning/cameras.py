"""The checks of a line's cameras: each on its own, and those that share something together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from station.commissioning import buffers
from station.commissioning.findings import Finding, Untried, run
from station.commissioning.triggers import suggested_delay, try_trigger
from station.config.board import SIMULATED
from station.config.calibration import Calibration
from station.config.line import LineConfig
from station.errors import StationError
from station.hardware.camera import Description
from station.hardware.drivers import try_camera
from station.hardware.pixel_formats import frame_bytes, unpacking_s
from station.line.controller import station_name
from station.service.field import check_field
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame

MOST_BLUR_MM = 0.3
FIVE_MP_PX = 2592, 1944
_ROUNDING = 1.01  # a camera's own steps may leave its limit just over its share


class CameraChecks:
    def __init__(
        self, config: LineConfig, calibrations: Mapping[int, Calibration | None], pitch_mm: float
    ) -> None:
        """Fruit may follow each other at `pitch_mm`."""
        self._config, self._calibrations = config, calibrations
        self._cameras = [station.camera for station in config.stations]
        self._gap_ms = 1000 * pitch_mm / config.belt.fastest_mm_s
        self._frames = {
            i: (camera.region_px[2], camera.region_px[3], camera.pixel_format)
            for i, camera in enumerate(self._cameras)
            if camera.region_px and camera.pixel_format
        }
        self._described: dict[int, Description] = {}
        self._timed: set[int] = set()

    def findings(self, devices: bool, board_is_sound: bool) -> Iterator[Finding]:
        yield run("serials", self._serials)
        for i in range(len(self._cameras)):
            name = station_name(i)
            if devices:
                yield run(f"{name} camera", partial(self._camera, i))
                yield run(f"{name} settings", partial(self._settings, i))
                yield run(f"{name} trigger", partial(self._trigger, i, board_is_sound))
            yield run(f"{name} link", partial(self._link, i))
            yield run(f"{name} blur", partial(self._blur, i))
        yield run("shared links", self._shared_links)
        if usb := [i for i, found in self._described.items() if found.bus == "usb"]:
            held = sum(self._frame_bytes(i) * self._described[i].buffers for i in usb)
            yield run("USB memory", partial(buffers.usb_memory, held))
        if gige := [i for i, found in self._described.items() if found.bus == "gige"]:
            largest = max(map(self._frame_bytes, gige))
            yield run("receive buffer", partial(buffers.receive_buffer, largest))

    def slowest_unpacking(self) -> tuple[float, str]:
        """Its seconds, and its pixel format. A frame of unknown size is taken to be 5 MP."""
        frames = [
            self._frames.get(i, (*FIVE_MP_PX, camera.pixel_format or "BayerRG8"))
            for i, camera in enumerate(self._cameras)
            if camera.driver == "genicam"
        ]
        return max(((unpacking_s(*frame), frame[2]) for frame in set(frames)), default=(0, ""))

    def _serials(self) -> str:
        users: dict[str, int] = {}
        for i, camera in enumerate(self._cameras):
            names = [f"serial {camera.serial}"] if camera.serial else []
            if camera.driver == "uvc" and camera.device and not camera.device.is_file():
                names.append(f"device {camera.device.resolve()}")
            for name in names:
                if users.setdefault(name, i) != i:
                    raise StationError(
                        f"{station_name(users[name])} and {station_name(i)} both have the {name}. "
                        "Give each its own, from `station cameras`."
                    )
        return "each station has a camera of its own"

    def _camera(self, station: int) -> str:
        if self._cameras[station].driver == SIMULATED:
            raise Untried("It is simulated.")
        trial = try_camera(self._cameras[station], frames=5)
        frame = Frame.of(trial.last.pixels, trial.last.pixel_format)
        self._frames[station] = frame.width_px, frame.height_px, trial.last.pixel_format
        self._described[station] = trial.description
        if calibration := self._calibrations.get(station):
            calibration.check_frame(frame.width_px, frame.height_px)
        frame.box_of(self._config.stations[station].roi_px)
        if calibration and (rollers := self._config.rollers):
            check_field(rollers, frame, Optics(calibration), self._config.stations[station])
        if trial.incomplete:
            raise StationError(
                f"{trial.incomplete} frames arrived in part. Check the cable, and lower "
                "packet_bytes or throughput_mb_s."
            )
        return f"{frame.width_px}x{frame.height_px} {trial.last.pixel_format}"

    def _settings(self, station: int) -> str:
        if automatic := self._opened(station).automatic:
            raise StationError(
                f"It keeps {' and '.join(automatic)} on, which voids the grey card. Load its "
                "factory settings with the maker's tool, or use another camera."
            )
        if unset := self._opened(station).unset:
            raise Untried(
                "A power cut may change what the config leaves out, and void the grey card. "
                f"To keep the present picture, add {'; '.join(unset)}."
            )
        return "the config fixes all that the camera could change"

    def _trigger(self, station: int, board_is_sound: bool) -> str:
        if self._cameras[station].trigger == "free":
            raise Untried("The camera runs free.")
        self._opened(station)
        if not board_is_sound:
            raise Untried("The board must pass first.")
        self._timed.add(station)
        return try_trigger(self._config, station)

    def _link(self, station: int) -> str:
        camera, needed_mb_s = self._cameras[station], self._needed_mb_s(station)
        sends_mb_s, (least_ms, most_ms) = self._sends_mb_s(station), camera.delay_ms
        if needed_mb_s > sends_mb_s:
            raise StationError(
                f"The frames need {needed_mb_s:.0f} MB/s, and it may send {sends_mb_s:.0f}. Use a "
                "Bayer format or a smaller region_px, slow the belt, or give it a faster link."
            )
        delay_ms = (self._frame_bytes(station) / sends_mb_s + (camera.exposure_us or 0)) / 1000
        if station not in self._timed and not least_ms <= delay_ms <= most_ms:
            raise StationError(
                f"A frame takes {delay_ms:.0f} ms to arrive, outside delay_ms. "
                f"Set it to {suggested_delay(delay_ms, delay_ms)}."
            )
        if camera.trigger != "free" and most_ms - least_ms >= self._gap_ms:
            raise StationError(
                f"Fruit may be {self._gap_ms:.0f} ms apart, so delay_ms cannot tell their frames "
                "apart. Narrow it, or slow the belt."
            )
        return f"{needed_mb_s:.0f} of {sends_mb_s:.0f} MB/s"

    def _shared_links(self) -> str:
        """Two stations may each see a fruit at one moment, so it is their bursts that must fit."""
        links = defaultdict[str, list[int]](list)
        for i, camera in enumerate(self._cameras):
            found = self._described.get(i)
            if camera.link is not None:
                links[camera.link].append(i)
            elif found and found.bus == "gige":
                links[found.interface].append(i)
        shared = []
        for link, stations in links.items():
            if len(stations) < 2:
                continue
            who = " and ".join(map(station_name, stations))
            sent_mb_s = sum(map(self._sends_mb_s, stations))
            carried_mb_s = min(self._cameras[i].link_mb_s for i in stations)
            if sent_mb_s > carried_mb_s * _ROUNDING:
                raise StationError(
                    f"{who} may send {sent_mb_s:.0f} MB/s at once over {link}, which carries "
                    f"{carried_mb_s:g}. Give them one `link` name and no throughput_mb_s, so that "
                    "they part it; or, if they are on different ports, a name each."
                )
            shared.append(f"{who} send {sent_mb_s:.0f} of {carried_mb_s:g} MB/s over {link}")
        unknown = [c for i, c in enumerate(self._cameras) if not (c.link or i in self._described)]
        if not shared and len(self._cameras) > 1 and any(c.driver == "genicam" for c in unknown):
            raise Untried("Which cameras share a port is known only from them, or from `link`.")
        return "; ".join(shared) or "none is named or found"

    def _blur(self, station: int) -> str:
        exposure_us, speed_mm_s = self._cameras[station].exposure_us, self._config.belt.fastest_mm_s
        if exposure_us is None:
            raise Untried("Set exposure_us, or the camera may keep a long one.")
        blur_mm = speed_mm_s * exposure_us / 1e6
        if blur_mm > MOST_BLUR_MM:
            raise StationError(
                f"A fruit moves {blur_mm:.2f} mm during the exposure. Add light, and lower "
                f"exposure_us to {1e6 * MOST_BLUR_MM / speed_mm_s:.0f}."
            )
        return f"{blur_mm:.2f} mm"

    def _opened(self, station: int) -> Description:
        if station not in self._described:
            raise Untried("The camera must give a frame first.")
        return self._described[station]

    def _frame_bytes(self, station: int) -> float:
        if station not in self._frames:
            raise Untried("The frame's size is known only from the camera, or from region_px.")
        if self._cameras[station].driver == "uvc":
            raise Untried("A UVC camera compresses its frames.")
        return frame_bytes(*self._frames[station])

    def _needed_mb_s(self, station: int) -> float:
        camera = self._cameras[station]
        per_s = (camera.frame_rate or 0) if camera.trigger == "free" else 1000 / self._gap_ms
        return self._frame_bytes(station) * per_s / 1e6

    def _sends_mb_s(self, station: int) -> float:
        camera, found = self._cameras[station], self._described.get(station)
        limit_mb_s = (found and found.throughput_mb_s) or camera.throughput_mb_s
        return min(limit_mb_s or camera.link_mb_s, camera.link_mb_s)
