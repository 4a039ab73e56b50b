"""What `inline check` says of a station's wiring."""

import ipaddress
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from drivers.camera import Frame, Link
from drivers.rigs.matching import Timing
from drivers.simulated.cameras import SimulatedCamera
from inline.commissioning.network import LEAST_RECEIVE_BUFFER_BYTES, Host, Interface, check_network
from inline.commissioning.photo_eye import Sighting, judge_the_pulse
from inline.config.hardware import TriggerConfig
from tests.drivers.gardasoft_server import GardasoftServer
from tests.inline.station.test_hardware import VIKY
from tests.support import ROOT, edit, in_a_network_of_its_own, run

PORT = Interface("eth1", ipaddress.IPv4Network("192.0.2.0/24"), 1500, 125, False)
LINK = Link("192.0.2.5", 1500, 125, 18.75, 1.23)


@pytest.mark.parametrize(
    ("link", "port", "buffer_bytes", "words"),
    [
        ({}, {}, 2**25, None),
        ({"bandwidth_mb_s": None, "takes_turns": True}, {}, 2**25, None),
        ({"packet_size": 8192}, {}, 2**25, "Set `packet_size = 1500`"),
        ({"address": "169.254.3.4"}, {}, 2**25, "169.254.3.4, is in no subnet"),
        ({"speed_mb_s": 12.5}, {}, 2**25, "The 3 nm camera's cable runs at 100 Mbit/s"),
        ({}, {"speed_mb_s": 12.5}, 2**25, "eth1 runs at 100 Mbit/s"),
        ({"bandwidth_mb_s": 100}, {}, 2**25, "Set `bandwidth_mb_s = 18.8`"),
        ({"frame_mb": 10.0}, {}, 2**25, "take 533 ms to send, and `trigger.min_gap_ms` is 400"),
        ({}, {}, 212_992, "net.core.rmem_max is only 212992"),
    ],
)
def test_each_fault_of_the_network_names_its_key_or_cable(link, port, buffer_bytes, words):
    links = {f"{number} nm": replace(LINK, **link) for number in range(6)}
    finding = check_network(links, Host([replace(PORT, **port)], buffer_bytes), TriggerConfig())
    assert finding.ok == (words is None)
    assert (words or "ms through eth1") in finding.text


def test_the_hosts_ports_are_read_from_the_kernel():
    script = """if True:
        import pathlib, subprocess
        from inline.commissioning.network import hidden_cameras_advice, this_host
        setup = "link add cameras mtu 9000 type veth\\naddress add 192.0.2.1/24 dev cameras"
        subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
        for mode in "12":
            pathlib.Path("/proc/sys/net/ipv4/conf/cameras/rp_filter").write_text(mode)
            pathlib.Path("/proc/sys/net/ipv4/conf/all/rp_filter").write_text("0")
            [port] = this_host().interfaces
            print(port.name, port.network, port.mtu, "on cameras hides" in hidden_cameras_advice(this_host()))
    """
    assert in_a_network_of_its_own("-c", script) == "cameras 192.0.2.0/24 9000 True\ncameras 192.0.2.0/24 9000 False\n"


def test_the_installer_gives_the_buffers_that_the_check_asks_for(tmp_path):
    python = tmp_path / "python"  # makes an environment that installs nothing
    python.write_text('#!/bin/sh\nmkdir -p "$3/bin"; ln -s /bin/true "$3/bin/pip"; ln -s /bin/true "$3/bin/inline"\n')
    python.chmod(0o755)
    environment = {"DESTDIR": str(tmp_path), "PYTHON": str(python), "PATH": "/usr/bin:/bin"}
    subprocess.run([ROOT / "deploy" / "install", "line1"], env=environment, check=True)
    lines = (tmp_path / "etc" / "sysctl.d" / "60-inline-cameras.conf").read_text().splitlines()
    settings = dict(line.split(" = ") for line in lines if not line.startswith("#"))
    assert int(settings["net.core.rmem_max"]) >= LEAST_RECEIVE_BUFFER_BYTES


def seen(*times_s, pixels=True):
    return [Sighting(Frame(np.zeros((2, 2)) if pixels else None, exposed_s=time_s), time_s + 0.5) for time_s in times_s]


@pytest.mark.parametrize(
    ("red", "words"),
    [
        (seen(1.02, 2.02), "within 20 ms of the 100"),
        (seen(2.02), "within 20 ms of the 100"),  # the first pulse came while it was being drained
        (seen(1.15, 2.15), "The red camera's frame came 150 ms after the blue camera's"),
        (seen(), "The red camera saw no pulse, although others did. Check the cable from the photo-eye to its Line1"),
        (seen(1, 1.03, 2), "The red camera was triggered twice in 30 ms"),
        (seen(1, pixels=False), "The red camera's frame arrived broken"),
    ],
)
def test_a_pulse_is_judged_by_the_exposures(red, words):
    finding = judge_the_pulse({"blue": seen(1, 2), "red": red}, Timing(), "Line1")
    assert (finding.ok, words in finding.text) == (words.startswith("within"), True), finding.text


def test_cameras_without_a_clock_are_told_the_gap_that_their_sending_needs():
    pixels = np.broadcast_to(np.uint16(0), (2048, 2448))
    sightings = {
        f"{camera} nm": [
            Sighting(Frame(pixels, exposed_s=pulse_s if camera < 5 else None), pulse_s + 0.085 * (camera + 1))
            for pulse_s in (1, 1.72, 2.44)
        ]
        for camera in range(6)
    }
    assert "Raise `trigger.min_gap_ms` to 713" in judge_the_pulse(sightings, Timing(min_gap_s=0.55), "Line1").text
    assert judge_the_pulse(sightings, Timing(min_gap_s=0.713), "Line1").ok


def lines_of(path, *options):
    return [" ".join(line.split()) for line in run("check", path, *options, status=1).stdout.splitlines()]


def test_the_check_finds_a_loose_trigger_cable_and_a_dead_photo_eye(tmp_path, monkeypatch):
    run("init", tmp_path)
    edit(tmp_path / "station.toml", "[simulation]", "[simulation]\nwidth_px = 320")
    edit(tmp_path / "station.toml", "# frame_timeout_ms = 1000", "frame_timeout_ms = 300")
    trigger = SimulatedCamera.trigger

    def unless_loose(camera):
        if camera._settings.trigger.source == "software" or camera._settings.serial not in loose:
            trigger(camera)

    monkeypatch.setattr(SimulatedCamera, "trigger", unless_loose)
    loose = {"SIM-3"}
    assert any(line.startswith("MEND photo-eye The 585 nm camera saw no pulse") for line in lines_of(tmp_path))
    loose = {f"SIM-{number}" for number in range(1, 7)}
    lines = lines_of(tmp_path, "--wait", 1)
    assert any(line.startswith("MEND photo-eye No camera saw a pulse") for line in lines)
    assert "ok lights each band lights its own camera" in lines
    assert "ok photo-eye not tried" in lines_of(tmp_path, "--wait", 0)


def test_the_check_tells_of_a_missing_camera_and_a_dead_light_at_once(tmp_path):
    with GardasoftServer() as server:
        server.unplugged.add(2)
        (tmp_path / "station.toml").write_text(f"""name = "test"
            cameras = {{ driver = "genicam", cti = "{VIKY}", pixel_format = "Mono8" }}
            lights = {{ driver = "gardasoft", host = "127.0.0.1", port = {server.port} }}
            trigger.source = "software"
            bands = [{{ wavelength_nm = 540, serial = "0" }}, {{ wavelength_nm = 640, serial = "9" }}]""")
        said = "\n".join(lines_of(tmp_path))
    assert "MEND cameras 640 nm: Camera 9 was not found" in said
    assert "on channel 2: the light cannot be sensed" in said
