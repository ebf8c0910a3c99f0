"""What the process that the others are forked from loads. Only it imports this."""

import gc

import numpy as np

import station.service.roller_worker  # noqa: F401
from station.service.logs import start_child_logging
from station.service.processes import leave_signals_to_the_service
from station.vision.pixels.masks import count_set

leave_signals_to_the_service()
start_child_logging()
count_set(np.zeros((1, 1), np.uint8))  # numba loads most of itself with the first kernel
gc.freeze()  # or a collection in a child would copy every page
