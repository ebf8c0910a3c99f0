"""A stand-in for OpenCV's V4L2 back end, since no virtual video device is to be had."""

import time
from unittest import mock

import cv2
import numpy as np

from station.hardware.uvc import UvcCamera

AS_SHIPPED = {
    cv2.CAP_PROP_AUTO_WB: 1,
    cv2.CAP_PROP_AUTOFOCUS: 1,
    cv2.CAP_PROP_AUTO_EXPOSURE: 3,
    cv2.CAP_PROP_EXPOSURE: 156,
    cv2.CAP_PROP_FOCUS: 30,
}


class Webcam:
    def __init__(self, controls=AS_SHIPPED, stuck=(), first_frame_s=0.0):
        self.controls, self._stuck, self._wait_s = dict(controls), stuck, first_frame_s

    def open(self, *_):
        return True

    def get(self, control):
        return self.controls.get(control, -1)

    def set(self, control, value):
        if control in self.controls and control not in self._stuck:
            self.controls[control] = value

    def grab(self):
        time.sleep(self._wait_s)
        self._wait_s = 0.03
        return True

    def retrieve(self):
        return True, np.zeros((120, 160, 3), np.uint8)

    def release(self):
        pass


def open_webcam(config, webcam):
    with mock.patch.object(cv2, "VideoCapture", lambda: webcam):
        return UvcCamera(config)
