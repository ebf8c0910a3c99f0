"""A grading controller for a fruit conveyor sorter."""

from typing import TYPE_CHECKING

from station.errors import InputError, StationError

if TYPE_CHECKING:
    from station.grading.grader import Grader

__all__ = ["Grader", "InputError", "StationError"]


def __getattr__(name: str) -> object:
    # Grader brings numba and onnxruntime, which `station --help` should not wait for.
    if name == "Grader":
        from station.grading.grader import Grader

        return Grader
    raise AttributeError(f"module 'station' has no attribute {name!r}")
