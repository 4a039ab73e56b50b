import math
import time

import pytest

from drivers import gardasoft
from drivers.camera import DeviceError
from drivers.gardasoft import Gardasoft, check_duty
from tests.drivers.gardasoft_server import GardasoftServer


def connect(server, mode="continuous", channels=(1, 2)):
    lights = Gardasoft("127.0.0.1", server.port, channels, mode, [500, 500], 0.1)
    lights.open()
    server.commands.clear()
    return lights


@pytest.mark.parametrize("echo", [True, False])
@pytest.mark.parametrize(
    ("mode", "command"), [("continuous", "RS1,62.5"), ("switched", "RW1,62.5"), ("pulsed", "RT1,0.5,0.02,62.5")]
)
def test_sends_only_changes_and_off_before_on(mode, command, echo):
    with GardasoftServer(3, echo) as server:
        lights = connect(server, mode)
        lights.show([0, 40])
        lights.show([62.5, 0])
        lights.show([62.5, 0])
        assert server.commands[1:] == ["RS2,0", command, "VR"]
        lights.close()
        assert not any(server.levels.values())


def test_restores_levels_after_a_reboot_and_an_idle_close():
    with GardasoftServer(2, idle_s=0.1) as server:
        lights = connect(server)
        lights.show([30, 0])
        server.reboot(saved_level=50)
        lights.show([30, 0])
        assert server.levels == {1: 30, 2: 0}
        time.sleep(0.2)
        lights.show([30, 10])
        assert server.levels == {1: 30, 2: 10}
        time.sleep(0.2)
        lights.close()
        assert server.levels == {1: 0, 2: 0}


def test_a_silent_or_dead_controller_is_a_fault(monkeypatch):
    monkeypatch.setattr(gardasoft, "TIMEOUT_S", 0.2)
    with GardasoftServer() as server:
        lights = connect(server)
        server.silent = True
        with pytest.raises(DeviceError, match="does not answer"):
            lights.show([0, 0])
    with pytest.raises(DeviceError, match="does not answer"):
        lights.open()
    lights.close()


def test_refusals_name_their_cause():
    with GardasoftServer(2) as server:
        lights = connect(server, channels=(1, 1))
        with pytest.raises(DeviceError, match="0 to 100"):
            lights.show([10, 101])
        with pytest.raises(DeviceError, match="share light channel 1"):
            lights.show([10, 20])
        assert server.commands == []
        lights.show([10, 0])
        assert server.levels[1] == 10
        lights.close()
        with pytest.raises(DeviceError, match="RS3,0 with Err 1"):
            connect(server, channels=(1, 3))


@pytest.mark.parametrize(
    ("level", "pulse_us", "gap_s"),
    [(100, 999_000, 0.999), (200, 30_000, 0.1), (300, 10_000, 0.05), (500, 2000, 0.02), (1000, 1000, 0.02)],
)
def test_each_row_of_the_overdrive_table_is_a_limit(level, pulse_us, gap_s):
    check_duty("pulsed", level, pulse_us, gap_s)
    for past in (level + 1, pulse_us, 99), (level, pulse_us + 1, 99), (level, pulse_us, gap_s * 0.99), (math.nan, 1, 1):
        with pytest.raises(DeviceError):
            check_duty("pulsed", *past)
