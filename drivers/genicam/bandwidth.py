"""Limits how fast a camera sends, so that cameras that are triggered together do not overflow the link they share."""

import ipaddress

from drivers.camera import GIGABIT_MB_S, CameraInfo, CameraSettings, DeviceError, Link
from drivers.genicam.clock import ticks_per_s
from drivers.genicam.formats import FORMATS
from drivers.genicam.nodes import Nodes

USABLE_SHARE = 0.9  # of a link; the rest carries commands and packets that are sent again
_LIMIT = "StreamBytesPerSecond DeviceLinkThroughputLimit"
_ETHERNET_OVERHEAD_BYTES = 38  # preamble, header, checksum and the gap to the next packet
_TOLERANCE = 0.05


def configure_sending(nodes: Nodes, settings: CameraSettings) -> None:
    """Call it after the trigger is configured: PTP changes the ticks that delays are counted in."""
    is_paced_by_hand = settings.packet_delay_ticks is not None or settings.frame_delay_ticks is not None
    if is_paced_by_hand and not settings.pfs:
        _lift_the_limit(nodes)
    for setting, name, value in (
        ("packet_size", "GevSCPSPacketSize", settings.packet_size),
        ("packet_delay_ticks", "GevSCPD", settings.packet_delay_ticks),
        ("frame_delay_ticks", "GevSCFTD", settings.frame_delay_ticks),
    ):
        if value is not None:
            try:
                nodes.set(setting, name, value)
            except DeviceError as error:
                mend = (
                    "" if setting == "packet_size" else " Without delays, each camera keeps to its share of the link."
                )
                raise DeviceError(f"{error}{mend}") from None

    wanted_mb_s = settings.bandwidth_mb_s
    if wanted_mb_s is not None:
        _limit_to(nodes, wanted_mb_s)
        _check_limit(nodes, wanted_mb_s)
    elif _is_gige(nodes) and not is_paced_by_hand:
        _limit_to(nodes, USABLE_SHARE * (_speed_mb_s(nodes) or GIGABIT_MB_S) / settings.cameras_on_link)


def link_of(nodes: Nodes, info: CameraInfo) -> Link | None:
    if not _is_gige(nodes):
        return None
    address = nodes.get("GevCurrentIPAddress")
    pixel_format = FORMATS[info.pixel_format]
    _, _, width, height = info.region
    return Link(
        address=str(ipaddress.IPv4Address(address % 2**32)) if address else None,
        packet_size=nodes.get("GevSCPSPacketSize"),
        speed_mb_s=_speed_mb_s(nodes),
        bandwidth_mb_s=_limit_mb_s(nodes),
        frame_mb=width * height * pixel_format.values_per_pixel * pixel_format.stored_bits / 8e6,
        takes_turns=bool(nodes.get("GevSCFTD")),
    )


def _is_gige(nodes: Nodes) -> bool:
    return nodes.has("GevSCPSPacketSize")


def _speed_mb_s(nodes: Nodes) -> float | None:
    speed = nodes.get("DeviceLinkSpeed") or nodes.get("GevLinkSpeed")
    if not speed:
        return None
    is_in_megabits = speed <= 100_000  # the standard says bytes, and older names and some makers say otherwise
    return float(speed / 8 if is_in_megabits else speed / 1e6)


def _limit_to(nodes: Nodes, mb_s: float) -> None:
    """As near as the camera allows."""
    nodes.prefer("DeviceLinkThroughputLimitMode", "On")
    if nodes.is_writable(_LIMIT):
        nodes.set("bandwidth_mb_s", _LIMIT, nodes.nearest(_LIMIT, 1e6 * mb_s))
    elif nodes.is_writable("GevSCPD"):
        packet_mb, on_the_wire_s = _packet(nodes)
        pause_s = packet_mb / mb_s - on_the_wire_s
        nodes.set("bandwidth_mb_s", "GevSCPD", nodes.nearest("GevSCPD", pause_s * ticks_per_s(nodes)))


def _lift_the_limit(nodes: Nodes) -> None:
    """That of an earlier run, which lasts until a power cut."""
    if not nodes.prefer("DeviceLinkThroughputLimitMode", "Off"):
        _limit_to(nodes, _speed_mb_s(nodes) or GIGABIT_MB_S)


def _limit_mb_s(nodes: Nodes) -> float | None:
    if nodes.get("DeviceLinkThroughputLimitMode") != "Off" and (bytes_per_s := nodes.get(_LIMIT)):
        return float(bytes_per_s / 1e6)
    if (pause_ticks := nodes.get("GevSCPD")) is None:
        return None
    packet_mb, on_the_wire_s = _packet(nodes)
    return float(packet_mb / (on_the_wire_s + pause_ticks / ticks_per_s(nodes)))


def _packet(nodes: Nodes) -> tuple[float, float]:
    """Its size in MB, and the seconds that it takes."""
    packet_mb = (nodes.get("GevSCPSPacketSize") + _ETHERNET_OVERHEAD_BYTES) / 1e6
    return packet_mb, packet_mb / (_speed_mb_s(nodes) or GIGABIT_MB_S)


def _check_limit(nodes: Nodes, wanted_mb_s: float) -> None:
    refusal = f"Camera {nodes.serial} cannot take bandwidth_mb_s = {wanted_mb_s:g}"
    held_mb_s = _limit_mb_s(nodes)
    if held_mb_s is None:
        raise DeviceError(f"{refusal}: it cannot limit its sending. Leave that setting out.")
    if abs(held_mb_s / wanted_mb_s - 1) > _TOLERANCE:
        raise DeviceError(f"{refusal}. The nearest that it can do is {held_mb_s:.3g}.")
