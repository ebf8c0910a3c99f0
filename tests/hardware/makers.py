"""The makers' own descriptions of their cameras, over registers that are kept in a dict."""

import functools
import re
import xml.etree.ElementTree as ET

from genicam import genapi

from tests.support import needs, shared_data

MANTA, ALVIUM, ACE_2, ACE, BLACKFLY, GRASSHOPPER = MODELS = (
    "AVT_Manta_G507C",
    "Allied_Vision_1800_U-811m",
    "Basler-a2A2600-20gmBAS",
    "Basler-acA2440-20gm",
    "FLIR-BFS-PGE-50S4C",
    "PGR_GS3_U3_51S5C",
)
# These point at registers that a real camera fills in, and that here would all be 0.
_FROM_THE_CAMERA = "pIsImplemented", "pIsAvailable", "pIsLocked", "pError", "pMin", "pMax", "pInc"
# Plausible answers for those that a formula divides by or scales with.
_ANSWERS = {
    MANTA: {"FixedIntervalValue.pMin": 40_000, "FixedIntervalValue.pMax": 10**9},
    ACE: {"N1473.pMin": 40_000, "N1473.pMax": 10**9, "N1710": 6},
    BLACKFLY: {"BalanceRatio_Posn": 12, "FrameRateNumerator_Val": 1_000_000},
}
_SELECTORS = {
    "Trigger": "TriggerSelector",
    "BalanceRatio": "BalanceRatioSelector",
    "Line": "LineSelector",
}


class _Registers(genapi.AbstractPort):
    def __init__(self):
        super().__init__()
        self._bytes = {}

    def is_open(self):
        return True

    def get_access_mode(self):
        return genapi.EAccessMode.RW

    def read(self, address, size):
        return bytes(self._bytes.get(address + i, 0) for i in range(size))

    def write(self, address, value):
        self._bytes.update(enumerate(value, address))


@functools.cache
def _description(model, answers):
    path = shared_data().parent / "cameras" / f"{model}.xml"
    needs(path.is_file(), "the makers' XML is absent: put `cameras` beside STATION_TEST_DATA")
    text = path.read_text("utf-8", "replace")
    root = ET.fromstring(re.search(r"<RegisterDescription.*</RegisterDescription>", text, re.S)[0])
    space = root.tag.removesuffix("RegisterDescription")
    ET.register_namespace("", space.strip("{}"))
    constants = {key: f"Answer{i}" for i, (key, _) in enumerate(answers)}
    unused = set(constants)
    for element in root.iter():
        for child in list(element):
            tag = child.tag.removeprefix(space)
            keys = {f"{element.get('Name')}.{tag}", child.text} & constants.keys()
            if tag.startswith("p") and keys:
                child.text = constants[min(keys)]
                unused -= keys
            elif tag in _FROM_THE_CAMERA:
                element.remove(child)
    assert not unused, "the XML never asks for these"
    for key, value in answers:
        constant = ET.SubElement(root, f"{space}Integer", Name=constants[key])
        ET.SubElement(constant, f"{space}Value").text = str(value)
    return ET.tostring(root, "unicode")


def node_map(model, answers=None):
    """`answers` stand for the camera's own: for a node, or for a pointer, as `GainRaw.pMin`."""
    made, registers = genapi.NodeMap(), _Registers()
    answers = _ANSWERS.get(model, {}) | (answers or {})
    made.load_xml_from_string(_description(model, tuple(answers.items())))
    made.connect(registers, "Device")
    return made, registers


class Camera:
    """A node map that does what a camera's firmware does, and the XML alone cannot.

    It keeps a selected feature's value for each selector, and refuses a trigger's source or edge
    while that trigger is on. `lacks` names features that the XML lists for other models.
    """

    def __init__(self, model, answers=None, lacks=()):
        self._map, self._registers = node_map(model, answers)
        self._lacks, self.selected, self.written = lacks, {}, []

    def __getattr__(self, name):
        if name in self._lacks:
            raise AttributeError(name)
        node = getattr(self._map, name)
        return _Watched(self, name, node)

    def key(self, name):
        prefix = next((p for p in _SELECTORS if name.startswith(p)), None)
        if prefix and not name.endswith("Selector"):
            return name, getattr(self._map, _SELECTORS[prefix]).value
        return None

    def write(self, name, value):
        key = self.key(name)
        if name in ("TriggerSource", "TriggerActivation") and self.TriggerMode.value == "On":
            raise genapi.AccessException("the trigger is on")
        node = getattr(self._map, name)
        node.value = value
        self.written.append(name)
        if key:
            self.selected[key] = node.value


class _Watched:
    def __init__(self, camera, name, node):
        self._camera, self._name, self._node = camera, name, node

    __class__ = property(lambda self: type(self._node))  # for isinstance

    def __getattr__(self, name):
        return getattr(self._node, name)

    @property
    def value(self):
        key = self._camera.key(self._name)
        unwritten = "Off" if self._name == "TriggerMode" else None
        return self._camera.selected.get(key, unwritten) if key else self._node.value

    @value.setter
    def value(self, value):
        self._camera.write(self._name, value)
