"""The life cycle of alarms, and those that the supervisor raises."""

import pytest

from inline.domain.alarm import Cause
from inline.files.journal import Journal
from inline.monitoring.alarms import Alarms
from tests.hand_fed import hand_fed

FOG = {"fog": Cause("instrument", "medium", "Fog", "Wipe.")}


def states(alarms):
    return [alarm.state for alarm in alarms.current()]


def test_the_life_cycle_of_an_alarm(store, clock):
    told = []
    alarms = Alarms(store, Journal(), 0, clock)
    alarms.subscribe(told.append)
    alarms.update(FOG)
    alarms.update({})
    assert states(alarms) == ["returned"]
    alarms.update(FOG)
    alarms.acknowledge(1, "ann")
    alarms = Alarms(store, Journal(), 0, clock)  # a restart
    alarms.subscribe(told.append)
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
    alarms = Alarms(store, Journal(), 5, clock)
    alarms.subscribe(told.append)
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


def drifted(way, size):
    return {"drift": Cause("product", "medium", f"fat {way} {size}", "Look.", {way: size})}


@pytest.mark.parametrize(("later", "is_news"), [(("down", 2.3), False), (("down", 2.5), True), (("up", 0.5), True)])
def test_an_acknowledgement_covers_only_what_was_acknowledged(store, clock, later, is_news):
    alarms = Alarms(store, Journal(), 0, clock)
    alarms.update(drifted("down", 0.5))
    alarms.update(drifted("down", 1.2))
    alarms.acknowledge(1, "ann")
    alarms = Alarms(store, Journal(), 0, clock)  # a restart
    clock.advance(600)
    alarms.update(drifted(*later))
    [alarm] = alarms.current()
    assert (alarm.state == "unacknowledged", alarm.raised_at == clock.stamp()) == (is_news, is_news)
    if is_news:
        assert (alarms.latest(9)[1].cause, alarms.latest(9)[1].state) == ("fat down 1.2", "closed")


def test_an_instruments_alarm_is_not_over_until_parts_show_that(folder, lean_box):
    def states_after(line, boxes):
        for _ in range(boxes):
            line.box()
        line.clock.advance(60)
        line.service.supervisor.check_alarms()
        return [alarm.state for alarm in line.service.alarms.current() if alarm.key == "light"]

    with hand_fed(folder, lean_box) as line:
        states_after(line, 10)
        line.service.alarms.report("light", Cause("instrument", "medium", "A band is dark", "Check it."))
    with hand_fed(folder, lean_box) as line:
        assert states_after(line, 0) == ["unacknowledged"]
        assert states_after(line, 3) == ["returned"]
