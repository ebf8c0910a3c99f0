"""The shipped networks, and the way that every ONNX model is run."""

import functools
import hashlib
from pathlib import Path

import onnxruntime

from station.errors import StationError

FINDER_FILE, SKIN_FILE = "finder.onnx", "skin.onnx"
PICTURE = "picture"
SCORES = "scores"
"""The names of each network's input, and of its first output."""


def open_session(onnx_bytes: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(onnx_bytes, options, ["CPUExecutionProvider"])


@functools.cache
def network(path: Path) -> onnxruntime.InferenceSession:
    """One session serves all of a process's threads."""
    try:
        return open_session(path.read_bytes())
    except Exception as error:  # onnxruntime's errors share no base class
        raise StationError(f"{path} is missing or damaged. Install station again.") from error


@functools.cache
def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:8]
