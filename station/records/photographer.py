"""Fetches each fruit's pictures from the cameras, and its raw frames in recording mode."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from station.config import document
from station.config.calibration import Calibration
from station.config.line import LineConfig
from station.config.recording import RECORDING_FILE, RecordedStation, Recording
from station.files import write_whole
from station.images.pictures import Picture, raw_png
from station.images.results import COLUMNS, result_row
from station.images.strips import NOTES_SUFFIX, Notes
from station.line.controller import station_name
from station.line.fruit import Record
from station.records.album import Kept
from station.records.budgets import GOOD, REJECTED_OR_DOUBTFUL
from station.records.folder import RECORDINGS
from station.records.recorder import Recorder
from station.spreadsheet import row_writer

LIVE_RESULTS = "live.csv"
_BACKLOG = 64
_PICTURES_PER_S = {GOOD: 10, REJECTED_OR_DOUBTFUL: 40}  # more would take time from measuring

type Fetch = Callable[[int, bool], Kept | None]
type _Raw = tuple[Picture, Notes | None]


class Photographer:
    def __init__(
        self,
        config: LineConfig,
        calibrations: Sequence[Calibration | None],
        cameras: Sequence[Fetch],
        recorder: Recorder,
    ) -> None:
        self._config, self._calibrations = config, calibrations
        self._cameras, self._recorder = cameras, recorder
        self._wanted: queue.Queue[tuple[Record, int] | None] = queue.Queue(_BACKLOG)
        self._free_at_s = dict.fromkeys(_PICTURES_PER_S, -math.inf)
        self._folder = config.state_dir / RECORDINGS
        self._first_id = recorder.next_id
        self._raw_bytes: int | None = None
        self._disk = ThreadPoolExecutor(1, "raw frames")
        self._saving: Future[None] | None = None
        self.trouble: str | None = None
        self._thread = threading.Thread(target=self._run, name="photographer", daemon=True)
        self._thread.start()

    def want(self, record: Record) -> None:
        """Called on the control loop. Past its rate or its backlog, a fruit goes unpictured."""
        if not record.sightings:
            return
        is_good = (
            not record.doubt and record.verdict.grade != record.program.judge.recipe.reject_grade
        )
        worth, now_s = GOOD if is_good else REJECTED_OR_DOUBTFUL, time.monotonic()
        if now_s >= self._free_at_s[worth] or self._is_sampled(record):
            self._free_at_s[worth] = (
                max(self._free_at_s[worth], now_s - 1) + 1 / _PICTURES_PER_S[worth]
            )
            with contextlib.suppress(queue.Full):
                self._wanted.put_nowait((record, worth))

    def close(self) -> None:
        with contextlib.suppress(queue.Full):
            self._wanted.put(None, timeout=1)
        self._thread.join(2)
        self._disk.shutdown()

    def _is_sampled(self, record: Record) -> bool:
        every = self._config.records.raw_every
        return every is not None and record.fruit_id % every == 0

    def _run(self) -> None:
        while job := self._wanted.get():
            record, worth = job
            raw = self._is_sampled(record) and (self._saving is None or self._saving.done())
            frames = []
            for sighting in record.sightings:
                kept = self._cameras[sighting.station](sighting.frame_id, raw)
                for slot, snapshot in kept.snapshots.items() if kept else ():
                    place = sighting.station + slot
                    self._recorder.picture(record.fruit_id, place, worth, snapshot)
                frames += [(kept.raw, kept.notes)] if kept and kept.raw else []
            if len(frames) == len(self._cameras):
                self._saving = self._disk.submit(self._save, record, frames)

    def _save(self, record: Record, frames: list[_Raw]) -> None:
        """Until the budget is spent. Nothing that was recorded is ever deleted."""
        try:
            if self._raw_bytes is None:
                self._raw_bytes = sum(path.stat().st_size for path in self._folder.rglob("*.png"))
            most_bytes = sum(frame.pixels.nbytes for frame, _ in frames) * 1.01
            fits = self._raw_bytes + most_bytes <= self._config.records.raw_mb * 1e6
            if fits and not self._recorder.trouble:  # the last of the room is for the records
                self._raw_bytes += self._write(record, frames)
            self.trouble = None
        except OSError as error:
            self.trouble = error.strerror

    def _write(self, record: Record, frames: list[_Raw]) -> int:
        program = record.program
        # A new run may have new calibrations, so it has a folder of its own.
        folder = self._folder / f"from-{self._first_id}-version-{program.number}"
        if not (folder / RECORDING_FILE).exists():
            stations = tuple(
                RecordedStation(
                    pixel_format=frame.pixel_format, calibration=calibration, roi_px=s.roi_px
                )
                for (frame, _), calibration, s in zip(
                    frames, self._calibrations, self._config.stations, strict=True
                )
            )
            recipe, version = program.judge.recipe.name, program.judge.version
            write_whole(folder / LIVE_RESULTS, f"{','.join(COLUMNS)}\r\n".encode())
            rollers = self._config.rollers
            document.write(
                folder / RECORDING_FILE,
                Recording(
                    recipe=recipe,
                    recipe_version=version,
                    stations=stations,
                    least_seen_pct=rollers.least_seen_pct if rollers else None,
                ),
            )
        encoded = [raw_png(frame.pixels) for frame, _ in frames]
        for station, (content, (_, notes)) in enumerate(zip(encoded, frames, strict=True)):
            path = folder / station_name(station) / f"{record.fruit_id}.png"
            if notes:
                with_lane = notes.model_copy(update={"lane": record.lane + 1})
                write_whole(path.with_suffix(NOTES_SUFFIX), with_lane.model_dump_json().encode())
            write_whole(path, content)
        with (folder / LIVE_RESULTS).open("a", newline="", encoding="utf-8") as stream:
            row_writer(stream)(result_row(f"{station_name(0)}/{record.fruit_id}.png", record))
        return sum(map(len, encoded))
