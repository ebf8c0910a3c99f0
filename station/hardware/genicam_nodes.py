"""A GenICam camera's features, written and read back under whichever name its maker uses."""

import contextlib
from typing import Any

from genicam import genapi, gentl
from pydantic import TypeAdapter, ValidationError

from station.hardware.camera import CameraError

_ERRORS = (gentl.GenericException, genapi.GenericException)  # two trees with no common root
_TYPES: tuple[tuple[type, Any], ...] = (
    (genapi.IBoolean, bool),
    (genapi.IInteger, int),
    (genapi.IFloat, float),
)
# A camera rounds a time, a gain or a ratio to its own steps.
_STEP_SHARE, _STEP = 0.05, 0.1


class Nodes:
    def __init__(self, node_map: Any, serial: str | None) -> None:
        self._map, self.whose = node_map, f"Camera {serial}"

    def name(self, *names: str) -> str | None:
        """The first that the camera has. One XML serves many models, so it may list more."""
        for name in names:
            with contextlib.suppress(AttributeError, *_ERRORS):
                if genapi.is_available(getattr(self._map, name).get_access_mode()):
                    return name
        return None

    def node(self, *names: str) -> Any:
        name = self.name(*names)
        return getattr(self._map, name) if name else None

    def value(self, *names: str) -> Any:
        """None if the camera has no such feature, or cannot say."""
        node = self.node(*names)
        with contextlib.suppress(*_ERRORS):
            return None if node is None else node.value
        return None

    def choices(self, name: str) -> tuple[str, ...]:
        node = self.node(name)
        return tuple(node.symbolics) if isinstance(node, genapi.IEnumeration) else ()

    def is_integer(self, *names: str) -> bool:
        return isinstance(self.node(*names), genapi.IInteger)

    def set(self, setting: str, value: Any, *names: str) -> None:
        """Write the first of these that the camera has, and see that the value took."""
        name, remedy = self.name(*names), f"Remove or change its {setting}."
        if name is None:
            raise CameraError(f"{self.whose} has no {names[0]}. {remedy}")
        self._write(name, value, remedy)

    def set_from_text(self, setting: str, text: str, name: str) -> None:
        """A config cannot know a feature's type, so it is the camera's that counts."""
        node, value = self.node(name), text
        for interface, kind in _TYPES:
            if isinstance(node, interface):
                with contextlib.suppress(ValidationError):  # the camera then refuses the text
                    value = TypeAdapter(kind).validate_python(text)
        self.set(setting, value, name)

    def prefer(self, name: str, value: object) -> bool:
        """What some cameras lack, or lock in some modes, to no harm. Says whether it took."""
        with contextlib.suppress(CameraError):
            self.set(name, value, name)
            return True
        return False

    def set_at_most(self, setting: str, limit: float, name: str) -> None:
        """Write the greatest of an integer's steps that is within `limit`."""
        node = self.node(name)
        value = min(int(limit), node.max)
        self.set(setting, value - (value - node.min) % max(node.inc, 1), name)

    def _write(self, name: str, value: Any, remedy: str) -> None:
        node = self.node(name)
        if self.is_integer(name) and isinstance(value, float):
            value = round(value)
        try:
            if self.value(name) != value:  # a locked feature may already be right
                node.value = value
        except (*_ERRORS, AttributeError, TypeError, ValueError, OverflowError):
            raise CameraError(
                f"{self.whose} refuses {name} = {value}.{_range(node)} {remedy}"
            ) from None
        kept = self.value(name)
        near = isinstance(kept, float) and abs(kept - value) <= _STEP_SHARE * abs(value) + _STEP
        if kept != value and not near:
            raise CameraError(f"{self.whose} keeps {name} at {kept}, not {value}. {remedy}")


def _range(node: Any) -> str:
    with contextlib.suppress(*_ERRORS):
        if not genapi.is_writable(node.get_access_mode()):
            return " It is locked."
        if isinstance(node, genapi.IEnumeration):
            return f" It offers {', '.join(node.symbolics)}."
        if isinstance(node, genapi.IInteger):
            return f" It takes {node.min} to {node.max}, in steps of {node.inc}."
        if isinstance(node, genapi.IFloat):
            return f" It takes {node.min:g} to {node.max:g}."
    return ""
