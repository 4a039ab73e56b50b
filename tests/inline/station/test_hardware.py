"""What holds for every driver, as station.toml configures it."""

import queue
import time
from pathlib import Path

import genicam
import numpy as np
import pytest

from drivers.camera import Frame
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
