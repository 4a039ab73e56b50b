import math
import time

import pytest

from drivers.camera import DeviceError
from drivers.gardasoft import lights as gardasoft
from drivers.gardasoft.duty import check_duty
from drivers.gardasoft.lights import Channel, Gardasoft
from tests.drivers.gardasoft_server import GardasoftServer


def connect(server, mode="continuous", channels=(1, 2)):
    lights = Gardasoft("127.0.0.1", server.port, [Channel(number, 500) for number in channels], mode, 0.1)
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
        assert server.commands[1:4] == ["RS2,0", command, "GR"]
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


def test_each_channel_follows_its_own_input_and_gets_its_rating_once(monkeypatch):
    monkeypatch.setattr(gardasoft, "SENSING_S", 0)
    with GardasoftServer(4) as server:
        server.ratings[1] = "24.000A"
        channels = [Channel(1, 500, 3, "24V"), Channel(2, 500, 4, "350mA"), Channel(3, 500, 2, "0.7A"), Channel(4, 500)]
        lights = Gardasoft("127.0.0.1", server.port, channels, "pulsed", 0.1)
        for _ in range(2):
            lights.open()
        assert server.inputs == {1: 3, 2: 4, 3: 2, 4: 1}
        assert [command for command in server.commands if command.startswith("VL")] == ["VL1,24,0", "VL2,0,0.35"]
        lights.close()


def test_a_dead_light_is_a_fault_until_it_is_sensed_again(monkeypatch):
    monkeypatch.setattr(gardasoft, "REST_S", 0.01)
    with GardasoftServer(3) as server:
        lights = connect(server)
        server.unplug(3)  # not this station's
        lights.show([0, 0])
        server.unplug(2)
        with pytest.raises(DeviceError, match="error 21 on channel 2: the light cannot be sensed"):
            lights.show([0, 0])
        time.sleep(0.02)
        with pytest.raises(DeviceError, match="channel 2: the light cannot be sensed"):  # although GR has cleared it
            lights.open()
        server.unplugged.clear()
        server.last_event = "Evt2,128;"
        lights.open()
        server.unplugged.add(1)  # its event was overwritten by another
        with pytest.raises(DeviceError, match="channel 1"):
            lights.show([0, 0])
        server.unplugged.clear()
        server.ratings[2] = "0.000A"
        with pytest.raises(DeviceError, match=r"channel 2: the light has no rating\. Set the band's light_rating"):
            lights.open()


@pytest.mark.parametrize(
    ("event", "message"),
    [("Evt1,19;", "no rating"), ("Evt0,44;", "too hot"), ("Evt2,140;", "turned off"), ("Err 45", "too much current")],
)
def test_an_error_of_the_controller_is_a_fault_and_the_lights_can_still_be_turned_off(event, message, monkeypatch):
    monkeypatch.setattr(gardasoft, "REST_S", 1000)
    with GardasoftServer(2) as server:
        lights = connect(server)
        lights.show([30, 30])
        server.last_event = event
        with pytest.raises(DeviceError, match=message):
            lights.show([30, 30])
        lights.close()
        assert not any(server.levels.values())
        with pytest.raises(DeviceError, match=message):  # although it is reported only once
            lights.open()


def test_an_adjusted_delay_is_accepted_and_an_adjusted_pulse_is_not():
    with GardasoftServer(2) as server:
        lights = connect(server, "pulsed")
        server.shortest_delay_ms = 0.05
        lights.show([200, 0])
        assert server.levels[1] == 200
        server.longest_pulse_ms = 0.3
        with pytest.raises(DeviceError, match=r"changed the level or the pulse of RT1,0\.5"):
            lights.show([250, 0])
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
