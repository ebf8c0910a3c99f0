"""Connect a controller to the board and cameras that it is handed."""

import time
from collections.abc import Callable

from station.line.alarms import Alarm
from station.line.cartons import Carton, Leftovers
from station.line.controller import Controller, station_name
from station.line.fruit import Record
from station.service.camera_process import CameraProcess
from station.service.camera_worker import Job
from station.service.devices import Devices
from station.service.loop import Loop
from station.service.setup import Setup


def wire(
    setup: Setup,
    devices: Devices,
    first_fruit_id: int,
    on_record: Callable[[Record], None],
    on_alarm: Callable[[Alarm], None],
    on_carton: Callable[[Carton], None],
    leftovers: Leftovers,
) -> Loop:
    config = setup.config
    controller = Controller(config, setup.program, first_fruit_id, leftovers, setup.standing.tares)
    cameras = []
    for i, measurer in enumerate(setup.measurers):
        job = Job(
            station=i,
            open_camera=devices.camera(i),
            measurer=measurer,
            config=config,
            belt_level=setup.standing.belt_levels.get(station_name(i)),
        )
        cameras.append(CameraProcess(job, controller, time.monotonic()))
    return Loop(controller, devices.board(controller), cameras, on_record, on_alarm, on_carton)
