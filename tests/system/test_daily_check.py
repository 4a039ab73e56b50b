"""The daily check on the simulated lines, and what a station does after one."""

import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta

import pytest

from inline.cli.lines import line_of
from inline.commissioning.daily_check import daily_check
from inline.config.folder import StationFolder
from inline.domain.clock import SYSTEM_CLOCK
from inline.errors import UserError
from inline.station.setup_checks import load_setup
from inline.store import Store, StoreError
from tests.hand_fed import hand_fed
from tests.support import edit, run, run_json

PIECES = '["blue plastic, 20 mm", "black plastic, 20 mm"]'


@dataclass
class Person:
    gives_up_at: str | None = None

    def ask(self, words, laid=None):
        if self.gives_up_at and self.gives_up_at in words:
            raise UserError("cancelled")


def faults_of(check):
    return [finding["text"] for finding in check["findings"] if not finding["ok"]]


def checked_with_a_faded_led(folder, person, output=0.9):
    config = folder.read_config()
    line = line_of(folder, config)
    line.hardware.line.led_outputs[3] = output
    with closing(Store(folder.database)) as store:
        setup = load_setup(folder, config)
        return daily_check(line.hardware, setup, line.operator(person), store.checks.add, "ann", SYSTEM_CLOCK)


def test_a_missed_piece_stops_passes_also_after_a_restore_and_names_the_parts_in_doubt(folder, lean_box, tmp_path):
    def grade():
        with hand_fed(folder, lean_box) as line:
            return line.box(), line.station.status()

    grade()
    [good] = run_json("daily-check", folder.path, "--by", "Ann")
    assert (good["passed"], len(good["bands"]), good["by"].split()[0]) == (True, 6, "Ann")
    in_doubt = [grade()[0] for _ in range(2)]
    assert [result.verdict for result in in_doubt] == ["pass", "pass"]
    run("backup", folder.path, "-o", tmp_path / "backup")

    edit(folder.config, PIECES, '["white plastic, 2 mm"]')
    [failed] = run_json("daily-check", folder.path, status=1)
    assert faults_of(failed) == ["The test piece “white plastic, 2 mm” was missed."]
    assert failed["in_doubt"] == {"first_seq": in_doubt[0].seq, "last_seq": in_doubt[1].seq, "count": 2}
    run("hold", folder.path, "--first-seq", in_doubt[0].seq, "--last-seq", in_doubt[1].seq, "--reason", "check 2")

    run("restore", tmp_path / "backup", folder.path)
    result, status = grade()
    assert (result.verdict, result.reason_code, status.state) == ("manual", "check_failed", "error")
    assert run_json("daily-check", folder.path, "--show", 2, status=1) == [failed]
    assert len(run("export", folder.path, "--on-hold").stdout.splitlines()) == 1 + len(in_doubt)
    edit(folder.config, PIECES, "[]")
    assert "foreign matter was not tested" in run("daily-check", folder.path).stdout
    assert grade()[0].verdict == "pass"

    # A shift that begins with a failed check has that in its report, although none of its parts came before it.
    with closing(Store(folder.database)) as store:
        assert [check.id for check in store.checks.around(10**15, 10**15, failed["time"], "9999")] == [2, 3]


def test_a_failed_check_that_cannot_be_stored_stops_passes_also_after_a_restart(folder, lean_box):
    with closing(Store(folder.database)), closing(sqlite3.connect(folder.database)) as db, db:
        db.execute("CREATE TRIGGER full BEFORE INSERT ON checks BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    edit(folder.config, PIECES, '["white plastic, 2 mm"]')
    with pytest.raises((UserError, StoreError), match="disk is full"):
        run("daily-check", folder.path)
    with hand_fed(folder, lean_box) as line:
        assert line.box().reason_code == "check_failed"


def test_a_faded_led_fails_before_anyone_can_give_up(folder):
    with pytest.raises(UserError, match="cancelled"):
        checked_with_a_faded_led(folder, Person("Clear the belt"), output=1)
    check = checked_with_a_faded_led(folder, Person("Clear the belt"), output=0.95)
    [faded] = faults_of(check.to_json())
    assert (check.id, check.passed) == (1, False)
    assert faded.startswith(f"The {check.bands[3].wavelength_nm:g} nm band reads the plate 5.")


def test_a_sand_line_passes_until_an_led_fades(sand_station, tmp_path):
    folder = StationFolder(shutil.copytree(sand_station.path, tmp_path / "station"))
    assert run_json("daily-check", folder.path)[0]["passed"]
    assert "too dark" in faults_of(checked_with_a_faded_led(folder, Person("clean part")).to_json())[0]


def test_an_overdue_check_is_an_alarm_and_stops_nothing(folder, lean_box):
    def alarms():
        line.service.supervisor.check_alarms()
        return [alarm.cause for alarm in line.service.alarms.current() if not alarm.returned_at]

    edit(folder.config, "# interval_h = 24", "interval_h = 24")
    edit(folder.config, PIECES, "[]")
    with hand_fed(folder, lean_box) as line:
        assert alarms() == ["No daily check has been made yet"]
    run("daily-check", folder.path)
    with hand_fed(folder, lean_box, alarms={"off_delay_s": 0}) as line:
        assert alarms() == []
        line.clock.jump(timedelta(hours=25))
        assert "overdue" in alarms()[0]
        assert line.box().verdict == "pass"


@pytest.mark.parametrize(
    ("keys", "words"), [("plate_pct = 0.95", "plate_pct"), ("plate_pct = [95, 94]", "one for each of the 6")]
)
def test_a_plate_that_cannot_be_meant_is_refused(folder, keys, words):
    edit(folder.config, "plate_pct = 95", keys)
    with pytest.raises(UserError, match=words):
        run("daily-check", folder.path)


def test_a_part_is_asked_for_again_if_the_photo_eye_also_saw_something_else(folder):
    class Clumsy:
        asked = ()

        def ask(self, words, laid=None):
            self.asked += (words,)
            if words.startswith("Run a clean part"):
                for _ in range(2):  # a hand goes through the beam, and comes back
                    line.hardware.line.pulse()
                    time.sleep(1)

    edit(folder.config, PIECES, "[]")
    config, person = folder.read_config(), Clumsy()
    line = line_of(folder, config)
    check = daily_check(
        line.hardware, load_setup(folder, config), line.operator(person), lambda new: new, "ann", SYSTEM_CLOCK
    )
    assert check.passed
    assert person.asked[-1].startswith("The photo-eye fired more than once")
