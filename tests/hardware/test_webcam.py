import contextlib
import select
import time
from functools import partial
from unittest import mock

import cv2

from station.config.camera import CameraConfig
from station.service.camera_process import CameraProcess
from station.service.camera_worker import Job
from station.sim.layout import simulated_line
from tests.hardware.webcam import Webcam, open_webcam
from tests.service.lane import READY_S
from tests.support import eventually

CONFIG = CameraConfig(driver="uvc", device="/dev/null", trigger="free")


def test_focus_white_balance_and_exposure_go_manual_though_no_value_is_given():
    found = open_webcam(CONFIG, webcam := Webcam()).describe()
    automatic = cv2.CAP_PROP_AUTOFOCUS, cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_AUTO_EXPOSURE
    assert [webcam.controls[control] for control in automatic] == [0, 0, 1]
    assert (found.unset, found.automatic) == (("exposure_us: 15600", "focus: 30"), ())


def test_a_focus_and_an_exposure_are_set():
    config = CONFIG.model_copy(update={"focus": 80, "exposure_us": 300})
    assert open_webcam(config, webcam := Webcam()).describe().unset == ()
    assert (webcam.get(cv2.CAP_PROP_FOCUS), webcam.get(cv2.CAP_PROP_EXPOSURE)) == (80, 3)


def test_a_control_that_stays_automatic_is_named_and_one_that_is_absent_is_not():
    webcam = Webcam({cv2.CAP_PROP_AUTO_WB: 1}, stuck=[cv2.CAP_PROP_AUTO_WB])
    assert open_webcam(CONFIG, webcam).describe().automatic == ("automatic white balance",)


def test_a_webcam_that_is_slow_to_give_its_first_frame_is_not_killed(grader):
    opener, controller = partial(open_webcam, CONFIG, Webcam(first_frame_s=2.5)), mock.Mock()
    line = simulated_line(grader.judge.recipe, 0.1, cameras=1)
    stations = (line.stations[0].model_copy(update={"camera": CONFIG}),)
    job = Job(0, opener, grader.measurer, line.model_copy(update={"stations": stations}), None)

    def sighted_or_lost():
        process.supervise(time.monotonic())
        while process.fileno() and select.select([process], [], [], 0)[0]:
            process.read()
        return controller.sighted.called or controller.camera_lost.called

    with contextlib.closing(CameraProcess(job, controller, time.monotonic())) as process:
        eventually(sighted_or_lost, READY_S)
    controller.camera_lost.assert_not_called()
