"""Bandwidth and clocks, on real cameras' descriptions."""

import numpy as np
import pytest

from drivers.camera import DeviceError
from drivers.genicam.clock import ptp_role
from drivers.rigs.matching import Matcher, Timing


@pytest.mark.parametrize(
    ("model", "node", "share", "of_30"),
    [
        ("ace 2", "DeviceLinkThroughputLimit", 18_750_000, 30_000_000),
        ("Blackfly", "DeviceLinkThroughputLimit", 18_750_000, 30_000_000),
        ("Mako", "StreamBytesPerSecond", 18_750_000, 30_000_000),
        # A packet of 1538 bytes takes 12.3 µs, and at 18.75 MB/s one is due every 82 µs. A tick is 8 ns.
        ("ace", "GevSCPD", 8715, 4870),
        ("pilot", "GevSCPD", 8715, 4870),
    ],
)
def test_each_camera_keeps_to_its_share_of_the_link_by_its_own_node(described, model, node, share, of_30):
    camera = described(model)
    link = camera.configure(cameras_on_link=6).info.link
    assert (camera[node], link.bandwidth_mb_s) == (share, pytest.approx(18.75, rel=0.001))
    camera.configure(cameras_on_link=6, bandwidth_mb_s=30)
    assert camera[node] == of_30
    assert model != "ace 2" or camera["DeviceLinkThroughputLimitMode"] == "On"


def test_a_usb_camera_has_its_link_to_itself(described):
    camera = described("Alvium")
    assert (camera.configure(cameras_on_link=6).info.link, camera["DeviceLinkThroughputLimitMode"]) == (None, "Off")
    camera.configure(bandwidth_mb_s=100)
    assert camera["DeviceLinkThroughputLimit"] == 100_000_000


def test_delays_by_hand_replace_the_share(described):
    camera = described("ace", GevCurrentIPAddress=0xC0000205)
    camera.configure(cameras_on_link=6)
    link = camera.configure(cameras_on_link=6, frame_delay_ticks=1_300_000).info.link
    assert (camera["GevSCPD"], link.takes_turns, link.address) == (0, True, "192.0.2.5")


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("ace 2", {"frame_delay_ticks": 52_000_000}, "from 0 to 4194303.*keeps to its share"),
        ("Blackfly", {"frame_delay_ticks": 1}, "no GevSCFTD.*keeps to its share"),
        ("Mako", {"bandwidth_mb_s": 0.1}, "The nearest that it can do is 1"),
    ],
)
def test_what_a_camera_cannot_do_is_refused_with_the_mend(described, model, settings, message):
    with pytest.raises(DeviceError, match=message):
        described(model).configure(**settings)


@pytest.mark.parametrize("has_latch", [True, False], ids=["latch", "no latch"])
@pytest.mark.parametrize(
    ("rows", "columns", "dtype"), [(960, 1280, np.uint16), (2048, 2448, np.uint8), (2048, 2448, np.uint16)]
)
def test_six_cameras_that_send_in_turn_give_20_of_20(described, host, rows, columns, dtype, has_latch):
    cameras = [described("ace", lacks=[] if has_latch else ["GevTimestampControlLatch"]) for _ in range(6)]
    for place, camera in enumerate(cameras):
        camera.epoch_s, camera.ticks_per_s = 977.0 * (place + 1), 125e6 * (1 + 2e-5 * place)
    all_features = [camera.configure(pixel_format="Mono8" if dtype is np.uint8 else "Mono12") for camera in cameras]
    pixels = np.broadcast_to(dtype(0), (rows, columns))
    turn_s = pixels.nbytes / 118e6
    # Without a latch, the gap between parts must be known to outlast the sending.
    timing = Timing(min_gap_s=0.713) if 6 * turn_s > Timing.min_gap_s and not has_latch else Timing()
    matcher, captures = Matcher(list("ABCDEF"), timing), []
    for trigger, exposed_s in enumerate(100 + 0.72 * np.arange(20)):
        for place, (camera, features) in enumerate(zip(cameras, all_features, strict=True)):
            host.now_s = exposed_s + (place + 1) * turn_s
            frame = features.frame(pixels, trigger, None, camera.ticks_at(exposed_s) / features.ticks_per_s)
            assert frame.exposed_s == (pytest.approx(exposed_s, abs=1e-3) if has_latch else None)
            matcher.add(place, frame, host.now_s)
            captures += matcher.finished(host.now_s)
    assert [capture.problem for capture in captures] == 20 * [None]
    assert [{frame.frame_id for frame in capture.frames} for capture in captures] == [{n} for n in range(20)]


def exposed_s(camera, features, host, late_s=0.3):
    """The time that is given to a frame, less the true one."""
    host.now_s += 1
    true_s, timestamp_s = host.now_s, camera.ticks_at(host.now_s) / features.ticks_per_s
    host.now_s += late_s
    given_s = features.frame(None, timestamp_s=timestamp_s).exposed_s
    return None if given_s is None else given_s - true_s


def test_a_misstated_tick_rate_and_a_clock_that_is_set_do_not_shift_frames(described, host):
    camera = described("ace")
    camera.ticks_per_s = 1e9  # it states 125 MHz
    features = camera.configure()
    assert exposed_s(camera, features, host) == pytest.approx(0, abs=1e-3)
    for step_s in (1e6, -500, 0.4):  # as when PTP locks
        camera.epoch_s += step_s
        assert [exposed_s(camera, features, host) for _ in range(2)] == pytest.approx([0, 0], abs=1e-3)


def test_a_latch_that_stands_still_or_fails_gives_no_time_and_loses_no_frame(described, host):
    camera = described("ace 2")
    features = camera.configure()
    camera.hooks["TimestampLatch"] = lambda: 1 / 0
    assert exposed_s(camera, features, host) is None
    assert camera.configure().frame(None, timestamp_s=1.0).exposed_s is None
    camera.hooks.clear()
    assert [exposed_s(camera, features, host) for _ in range(4)] == 4 * [None]


@pytest.mark.parametrize(
    ("model", "reports", "is_locked"),
    [
        ("ace 2", {"PtpStatus": "Slave", "PtpServoStatus": "Locked"}, True),
        ("ace 2", {"PtpStatus": "Slave", "PtpServoStatus": "Unknown"}, False),
        ("ace", {"GevIEEE1588Status": "Slave"}, True),
        ("ace", {"GevIEEE1588Status": "Listening"}, False),
    ],
)
def test_a_ptp_lock_is_read_by_each_models_names(described, model, reports, is_locked):
    nodes = described(model, **reports).nodes
    if is_locked:
        assert ptp_role(nodes) == "Slave"
    else:
        with pytest.raises(DeviceError, match="no PTP lock"):
            ptp_role(nodes)
