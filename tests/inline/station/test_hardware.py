"""What holds for every driver, as station.toml configures it."""

import queue
import time
from pathlib import Path
from types import SimpleNamespace

import genicam
import numpy as np
import pytest

from drivers.camera import DeviceError, Frame
from drivers.capture import Capture
from inline.cli.lines import line_of
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.graded import Context, Graded
from inline.domain.limits import Limits
from inline.domain.result import Result
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.recordings import record
from inline.station.hardware import Hardware
from tests.drivers.gardasoft_server import GardasoftServer
from tests.support import a_result, eventually

VIKY = str(next(Path(genicam.__file__).parent.rglob("viky.cti")))
SIMULATED = {"lights": {"driver": "simulated"}, "simulation": {"width_px": 320, "seed": 0}}
DRIVERS = {
    "simulated": ({"driver": "simulated"}, [None, None], SIMULATED),
    "sequential": ({"driver": "simulated", "mode": "sequential"}, [None, None], SIMULATED),
    "replay": ({"driver": "replay"}, [None, None], {"replay": {"recording": "day"}}),
    "basler": ({"driver": "basler", "pixel_format": "Mono8"}, ["0815-0000", "0815-0001"], SIMULATED),
    "genicam": ({"driver": "genicam", "cti": VIKY, "pixel_format": "Mono8"}, ["0", "1"], {}),
}


def hardware(path, driver, serials=None, **more):
    cameras, usual_serials, tables = DRIVERS[driver]
    serials = serials or usual_serials
    bands = [
        {"wavelength_nm": nm} | ({"serial": serial} if serial else {})
        for nm, serial in zip((540, 640), serials, strict=True)
    ]
    trigger = {"source": "software", "window_ms": 1000, "min_gap_ms": 2000, "frame_timeout_ms": 3000}
    if driver == "replay":
        for seq in range(1, 4):
            capture = Capture((Frame(np.full((9, 9), seq, np.uint8), seq),) * 2, 0, 0)
            part = Graded(capture, Setup(None, {}, Limits()), Context(), Result(seq=seq, **dict(a_result())))
            record(path / "day", part, (540.0, 640.0))
    config = StationConfig(name="test", cameras=cameras, bands=bands, trigger=trigger, **tables | more)
    return line_of(StationFolder(path), config).hardware


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_trigger_gives_one_whole_capture_and_the_rig_can_start_again(tmp_path, driver):
    devices, captures = hardware(tmp_path, driver), queue.Queue()
    assert devices.origin != "live"
    for _ in range(2):
        with devices.running(captures.put) as rig:
            eventually(lambda: not rig.faults())
            time.sleep(0.1)
            assert captures.empty()
            rig.trigger()
            first = captures.get(timeout=10)
            kept = [pixels.copy() for pixels in first.pixels]
            rig.trigger()
            second = captures.get(timeout=10)
        assert captures.empty()
        assert (first.problem, second.problem) == (None, None)
        assert first.triggered_s <= first.completed_s <= second.triggered_s
        assert [(pixels.ndim, pixels.dtype) for pixels in second.pixels] == 2 * [(2, np.uint8)]
        assert np.array_equal(first.pixels, kept)
        assert not np.array_equal(first.pixels, second.pixels)


@pytest.mark.parametrize(("driver", "serials"), [("simulated", ["SIM-1", "SIM-9"]), ("genicam", ["0", "9"])])
def test_an_absent_camera_is_a_fault_that_names_it(tmp_path, driver, serials):
    captures = queue.Queue()
    with hardware(tmp_path, driver, serials).running(captures.put) as rig:
        eventually(lambda: [fault.code for fault in rig.faults()] == ["device_failed"])
        [fault] = rig.faults()
        assert (fault.device, fault.bands, serials[1] in fault.text) == ("camera 640 nm", (1,), True)
        rig.trigger()
    assert "640 nm" in captures.get_nowait().problem


def test_lights_are_on_while_the_rig_runs_and_their_loss_spoils_captures(tmp_path):
    captures = queue.Queue()
    with GardasoftServer() as server:
        lights = {"driver": "gardasoft", "host": "127.0.0.1", "port": server.port}
        with hardware(tmp_path, "genicam", lights=lights).running(captures.put) as rig:
            eventually(lambda: not rig.faults())
            assert (server.levels[1], server.levels[2]) == (50, 50)
            server.silent = True
            eventually(lambda: [fault.device for fault in rig.faults()] == ["lights"])
            rig.trigger()
            assert captures.get(timeout=10).problem.startswith("lights")
            server.silent = False
            eventually(lambda: not rig.faults())
        assert (server.levels[1], server.levels[2]) == (0, 0)


def test_overdrive_beyond_the_duty_limit_is_refused_before_anything_runs(tmp_path):
    lights = {"driver": "gardasoft", "host": "127.0.0.1"}
    bands = [{"wavelength_nm": 540, "serial": "0", "light_pct": 300}]
    config = StationConfig(name="test", cameras=DRIVERS["genicam"][0], bands=bands, lights=lights)
    with pytest.raises(UserError, match="540 nm light"):
        Hardware(StationFolder(tmp_path), config)


def genicam_station(path, bands, **tables):
    config = StationConfig(
        name="test", cameras=DRIVERS["genicam"][0] | tables.pop("cameras", {}), bands=bands, **tables
    )
    return Hardware(StationFolder(path), config)


TWO = [{"wavelength_nm": 540, "serial": "0"}, {"wavelength_nm": 640, "serial": "1"}]
COLOR = [{"wavelength_nm": nm, "serial": "0"} for nm in (460, 610, 540)]
PULSED = {"driver": "gardasoft", "host": "127.0.0.1", "mode": "pulsed", "strobe_line": "Line2"}


def test_each_cameras_output_triggers_its_own_light(tmp_path):
    with GardasoftServer() as server:
        bands = [*COLOR, {"wavelength_nm": 850, "serial": "1", "strobe_line": "Line3"}]
        devices = genicam_station(tmp_path, bands, cameras={"exposure_us": 500}, lights=PULSED | {"port": server.port})
        assert [(settings.color, settings.strobe_line) for settings in devices.settings] == [
            (True, "Line2"),
            (False, "Line3"),
        ]
        assert [mounted.bands for mounted in devices.mounted_cameras()] == [(1, 2, 0), (3,)]
        devices.lights.open()
        devices.lights.show([40, 40, 40, 70])
        assert [(server.inputs[channel], server.levels[channel]) for channel in (1, 2, 3)] == [(1, 40), (2, 70), (1, 0)]
        devices.lights.close()


@pytest.mark.parametrize(
    ("bands", "tables", "message"),
    [
        (TWO, {"lights": PULSED | {"strobe_line": None}}, "name it as `lights.strobe_line`"),
        ([band | {"light_input": 1, "exposure_us": 99} for band in TWO], {"lights": PULSED}, "an input of its own"),
        (COLOR[:2], {}, "460/610 nm have the same camera `serial`"),
        ([*COLOR[:2], COLOR[2] | {"exposure_us": 5}], {}, "give them the same `exposure_us`"),
        (
            [{"wavelength_nm": nm, "strobe_line": "Line2"} for nm in (540, 640)],
            {"cameras": {"mode": "sequential", "serial": "0"}, "lights": {"driver": "strobe"}},
            "the same `strobe_line`",
        ),
    ],
)
def test_wiring_that_cannot_work_is_refused_with_the_mend(tmp_path, bands, tables, message):
    with pytest.raises(UserError, match=message):
        genicam_station(tmp_path, bands, **tables)


def test_a_missing_ptp_lock_is_a_fault_and_the_reason_of_each_part(tmp_path):
    def check():
        if not locked:
            raise DeviceError("Camera 1 has no PTP lock.")

    locked, captures, devices = [], queue.Queue(), hardware(tmp_path, "genicam")
    devices.group_trigger = lambda: SimpleNamespace(check=check, fire=check)
    with devices.running(captures.put) as rig:
        eventually(
            lambda: [(fault.device, fault.text) for fault in rig.faults()] == [("clocks", "Camera 1 has no PTP lock.")]
        )
        rig.trigger()
        assert "no PTP lock" in captures.get(timeout=30).problem
        locked.append(True)
        eventually(lambda: not rig.faults())
