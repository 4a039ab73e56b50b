"""Holds what the cameras send against the host's network and buffers, and against the time between parts."""

import ipaddress
import socket
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from drivers.camera import GIGABIT_MB_S, Link
from drivers.genicam.bandwidth import USABLE_SHARE
from inline.config.hardware import TriggerConfig
from inline.domain.finding import Finding

LEAST_RECEIVE_BUFFER_BYTES = 4 * 2**20
TUNING = "Install deploy/60-inline-cameras.conf in /etc/sysctl.d, and run `sysctl --system`."


@dataclass(frozen=True)
class Interface:
    name: str
    network: ipaddress.IPv4Network
    mtu: int
    speed_mb_s: float | None
    filters_strictly: bool  # it drops answers from addresses outside its subnet


@dataclass(frozen=True)
class Host:
    interfaces: Sequence[Interface]
    receive_buffer_bytes: int | None  # the most that a socket may have

    def interface_to(self, link: Link) -> Interface | None:
        address = ipaddress.IPv4Address(link.address)
        return next((interface for interface in self.interfaces if address in interface.network), None)


def this_host() -> Host:
    stats = psutil.net_if_stats()
    interfaces = [
        Interface(
            name,
            ipaddress.IPv4Network(f"{address.address}/{address.netmask}", strict=False),
            stats[name].mtu,
            stats[name].speed / 8 or None,
            # The kernel applies the higher of the two, and 1 is the strict mode.
            max(_sysctl(f"ipv4/conf/{scope}/rp_filter") or 0 for scope in ("all", name)) == 1,
        )
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if address.family == socket.AF_INET and name in stats
    ]
    return Host(interfaces, _sysctl("core/rmem_max"))


def hidden_cameras_advice(host: Host) -> str:
    """For a camera that was not found, and may be on another subnet. Empty if nothing would hide it."""
    strict = [interface.name for interface in host.interfaces if interface.filters_strictly and interface.name != "lo"]
    if not strict:
        return ""
    return (
        f"A strict rp_filter on {', '.join(dict.fromkeys(strict))} hides a camera whose address is in another subnet. "
        "To find one, run `sysctl net.ipv4.conf.INTERFACE.rp_filter=2` for the cameras' port."
    )


def check_network(links: Mapping[str, Link], host: Host, trigger: TriggerConfig) -> Finding:
    """`links` is by the camera's name, and has only cameras that report an address."""
    faults = [fault for name, link in links.items() for fault in _of_a_camera(name, link, host)]
    by_interface: dict[Interface, list[Link]] = {}
    for link in links.values():
        if interface := host.interface_to(link):
            by_interface.setdefault(interface, []).append(link)
    for interface, own in by_interface.items():
        faults += _of_an_interface(interface, own)
    if (host.receive_buffer_bytes or LEAST_RECEIVE_BUFFER_BYTES) < LEAST_RECEIVE_BUFFER_BYTES:
        faults.append(f"net.core.rmem_max is only {host.receive_buffer_bytes} bytes, so packets get lost. {TUNING}")

    sending_ms = 1000 * max((_sending_s(interface, own) for interface, own in by_interface.items()), default=0)
    for key, allowed_ms in (("min_gap_ms", trigger.min_gap_ms), ("frame_timeout_ms", trigger.frame_timeout_ms)):
        if sending_ms > allowed_ms:
            faults.append(
                f"One part's frames take {sending_ms:.0f} ms to send, and `trigger.{key}` is {allowed_ms:g}. "
                "Raise that, or send less with `region` or `pixel_format`, or add a network port."
            )
    ports = ", ".join(f"{interface.name} (MTU {interface.mtu})" for interface in by_interface)
    return Finding(not faults, "\n".join(faults) or f"one part's frames take {sending_ms:.0f} ms through {ports}")


def _of_a_camera(name: str, link: Link, host: Host) -> Iterator[str]:
    if host.interface_to(link) is None:
        yield f"The {name} camera's address, {link.address}, is in no subnet of this machine. Give it one that is."
    if link.speed_mb_s and link.speed_mb_s < GIGABIT_MB_S:
        yield (
            f"The {name} camera's cable runs at {8 * link.speed_mb_s:g} Mbit/s. "
            "Replace the cable, or use a gigabit port of the switch."
        )


def _of_an_interface(interface: Interface, links: Sequence[Link]) -> Iterator[str]:
    if (packet_size := max(link.packet_size for link in links)) > interface.mtu:
        yield (
            f"Packets of {packet_size} bytes do not fit the MTU of {interface.name}. "
            f"Set `packet_size = {interface.mtu}`, or raise that MTU and the switch's."
        )
    speed_mb_s = interface.speed_mb_s or GIGABIT_MB_S
    if speed_mb_s < GIGABIT_MB_S:
        yield f"{interface.name} runs at {8 * speed_mb_s:g} Mbit/s. Replace its cable, or use a gigabit port."
    elif not any(link.takes_turns for link in links) and sum(map(_rate_mb_s, links)) > speed_mb_s:
        yield (
            f"Together the cameras on {interface.name} may send {sum(map(_rate_mb_s, links)):.0f} MB/s, and it "
            f"carries {speed_mb_s:g}. Set `bandwidth_mb_s = {USABLE_SHARE * speed_mb_s / len(links):.3g}`."
        )


def _rate_mb_s(link: Link) -> float:
    return link.bandwidth_mb_s or link.speed_mb_s or GIGABIT_MB_S


def _sending_s(interface: Interface, links: Sequence[Link]) -> float:
    through_the_port_s = sum(link.frame_mb for link in links) / (interface.speed_mb_s or GIGABIT_MB_S)
    return max(through_the_port_s, *(link.frame_mb / _rate_mb_s(link) for link in links))


def _sysctl(name: str) -> int | None:
    path = Path("/proc/sys/net", name)
    return int(path.read_text()) if path.exists() else None
