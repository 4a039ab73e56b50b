"""The life cycle of alarms, and those that the supervisor raises."""

from inline.domain.alarm import Cause
from inline.monitoring.alarms import Alarms
from tests.hand_fed import hand_fed

FOG = {"fog": Cause("instrument", "medium", "Fog", "Wipe.")}


def states(alarms):
    return [alarm.state for alarm in alarms.current()]


def test_the_life_cycle_of_an_alarm(store, clock):
    told = []
    alarms = Alarms(store, 0, told.append, clock)
    alarms.update(FOG)
    alarms.update({})
    assert states(alarms) == ["returned"]
    alarms.update(FOG)
    alarms.acknowledge(1, "ann")
    alarms = Alarms(store, 0, told.append, clock)  # a restart
    assert states(alarms) == ["acknowledged"]
    alarms.shelve(1, 30, "bo")
    clock.advance(30 * 60 - 1)
    assert states(alarms) == ["shelved"]
    clock.advance(1)
    assert states(alarms) == ["acknowledged"]
    alarms.update({})
    assert (states(alarms), alarms.latest(9)[0].acknowledged_by) == ([], "ann")
    assert [alarm.state for alarm in told[:4]] == ["unacknowledged", "returned", "unacknowledged", "acknowledged"]
    changes = [(change.who, change.new) for change in store.changes.latest(9)]
    assert changes == [("bo", "shelved"), ("ann", "acknowledged")]


def test_a_chattering_cause_is_one_alarm(store, clock):
    told = []
    alarms = Alarms(store, 5, told.append, clock)
    for causes in 20 * [FOG, {}]:
        clock.advance(4)
        alarms.update(causes)
    assert len(told) == 1
    clock.advance(1)
    alarms.update({})
    assert states(alarms) == ["returned"]


def test_a_running_belt_without_triggers_is_an_alarm(folder):
    def causes_after(seconds):
        line.clock.advance(seconds)
        line.service.supervisor.check_alarms()
        return [alarm.cause for alarm in line.service.alarms.current()]

    with hand_fed(folder) as line:
        assert causes_after(1000) == []
        line.service.supervisor.set_belt(True)
        assert causes_after(120) == []
        assert causes_after(1) == ["The belt runs, but nothing has triggered for 121 s"]


def test_an_old_calibration_is_an_alarm(folder):
    with hand_fed(folder) as line:
        line.clock.advance(90 * 24 * 3600 - 1)
        assert not line.station.instrument_causes()
        line.clock.advance(1)
        assert line.station.instrument_causes()["calibration"].cause == "The calibration is 90 days old"
