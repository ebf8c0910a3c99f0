"""How fast, and in what packets, a GenICam camera may send."""

from station.config.camera import CameraConfig
from station.hardware.camera import CameraError
from station.hardware.genicam_nodes import Nodes

_PACKET = "GevSCPSPacketSize"
_LIMITS = "DeviceLinkThroughputLimit", "StreamBytesPerSecond"
_HEADER_BYTES = 36  # IP, UDP and GVSP, which the packet size includes
_ETHERNET_BYTES = 38  # the preamble, header, checksum and gap, which it does not
_GIGABIT_MBIT_S = 1000
_TICKS_PER_S = 125_000_000  # a Basler ace's, for a camera that does not say


def is_gige(nodes: Nodes) -> bool:
    return nodes.name(_PACKET) is not None


def set_link(nodes: Nodes, config: CameraConfig) -> None:
    if is_gige(nodes):
        nodes.set_at_most("packet_bytes", config.packet_bytes, _PACKET)
    if config.throughput_mb_s:
        _limit(nodes, "throughput_mb_s", config.throughput_mb_s * 1e6)
    # Unasked, it is only ever slowed: a lower limit may be someone's way of sharing the link.
    elif (now := throughput_mb_s(nodes)) and is_gige(nodes) and now > config.link_mb_s:
        _limit(nodes, "link_mb_s", config.link_mb_s * 1e6)


def throughput_mb_s(nodes: Nodes) -> float | None:
    """The most that it now sends, or None if nothing but its link holds it back."""
    if nodes.name(*_LIMITS):
        limit = nodes.value(*_LIMITS)
        if limit and nodes.value("DeviceLinkThroughputLimitMode") != "Off":
            return float(limit) / 1e6
        return _wire_bytes_s(nodes) / 1e6 if is_gige(nodes) else None
    if nodes.name("GevSCPD") and is_gige(nodes):
        payload_bytes, sending_s, ticks_per_s = _pacing(nodes)
        return payload_bytes / (sending_s + int(nodes.value("GevSCPD")) / ticks_per_s) / 1e6
    return None


def _limit(nodes: Nodes, setting: str, bytes_s: float) -> None:
    if name := nodes.name(*_LIMITS):
        nodes.prefer("DeviceLinkThroughputLimitMode", "On")
        nodes.prefer("BandwidthControlMode", "StreamBytesPerSecond")
        nodes.set_at_most(setting, bytes_s, name)
    elif nodes.name("GevSCPD") and is_gige(nodes):  # only a pause after each packet slows it
        payload_bytes, sending_s, ticks_per_s = _pacing(nodes)
        pause_s = max(payload_bytes / bytes_s - sending_s, 0)
        nodes.set_at_most(setting, pause_s * ticks_per_s, "GevSCPD")
    else:
        raise CameraError(
            f"{nodes.whose} cannot limit its throughput. Give it a link of its own, and remove "
            "its link and throughput_mb_s."
        )


def _pacing(nodes: Nodes) -> tuple[int, float, int]:
    """A packet's bytes of picture and its seconds on the wire, and the ticks in a second."""
    packet_bytes = nodes.value(_PACKET)
    return (
        packet_bytes - _HEADER_BYTES,
        (packet_bytes + _ETHERNET_BYTES) / _wire_bytes_s(nodes),
        nodes.value("GevTimestampTickFrequency") or _TICKS_PER_S,
    )


def _wire_bytes_s(nodes: Nodes) -> float:
    megabits_s = nodes.value("GevLinkSpeed") or _GIGABIT_MBIT_S
    return float(nodes.value("DeviceLinkSpeed") or megabits_s * 1e6 / 8)
