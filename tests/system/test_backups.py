"""Backing up and restoring, with the real commands and the real process."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from inline.config.plc import LARGEST_DINT
from tests.support import bearer, edit, eventually
from tests.toy_line.plugins import Kind


def back_up(toy, name, *options, status=0):
    return toy.inline("backup", toy.folder.path, "-o", toy.place / "backups" / name, *options, status=status)


def restore(toy, name, *options, status=0):
    return toy.inline("restore", toy.place / "backups" / name, toy.folder.path, *options, status=status)


def is_valid(toy, token):
    return toy.server.http.get("/api/v1/session", headers=bearer(token)).json()["name"] is not None


@pytest.mark.parametrize("station_is_gone", [False, True])
def test_no_order_of_restores_uses_a_number_twice(toy, station_is_gone):
    published = [toy.start().box()["seq"]]
    back_up(toy, "older")
    published.append(toy.box()["seq"])
    back_up(toy, "newer")
    for name, kept in (("newer", 2), ("newer", 2), ("older", 1)):
        toy.server.kill()  # which leaves a log beside the database that is newer than the backup
        if station_is_gone:
            shutil.rmtree(toy.folder.path)
        restore(toy, name)
        published.append(toy.start(signed_in=False).box()["seq"])
        assert [entry["seq"] for entry in toy.history()] == [*published[:kept], published[-1]]
        assert {alarm["key"] for alarm in toy.server.get("alarms")["alarms"]} <= {"killed"}
    assert published == sorted(set(published))
    assert published[-1] < LARGEST_DINT


def test_a_model_that_is_listed_by_its_full_path_is_restored_without_the_station(toy):
    edit(toy.folder.config, '"toy.model"', f'"{toy.folder.path / "toy.model"}"')
    back_up(toy, "monday")
    shutil.rmtree(toy.folder.path)
    restore(toy, "monday")
    assert toy.start().box()["verdict"] == "pass"


def test_a_restore_brings_no_revoked_token_back_and_keeps_what_it_replaces(toy, connect):
    revoked = toy.token_for("bo", "engineer")
    toy.start().box(Kind.fat)
    back_up(toy, "monday")
    toy.inline("users", toy.folder.path, "--revoke", "bo")
    assert "Stop it first" in restore(toy, "monday", status=1).stderr
    toy.stop()
    assert "left out, since they may have been revoked: bo." in restore(toy, "monday").stderr
    toy.start()
    assert (is_valid(toy, toy.token), is_valid(toy, revoked)) == (True, False)
    assert connect().read()["queued"] == 0
    assert toy.history()[0]["has_frames"]  # the backup had no recordings, so the station's stay
    assert len(list(toy.folder.path.glob("replaced-*/results.db"))) == 1

    toy.stop()
    shutil.rmtree(toy.folder.path)
    restore(toy, "monday")
    assert not is_valid(toy.start(signed_in=False), revoked)
    toy.stop()
    restore(toy, "monday", "--keep-accounts")
    assert is_valid(toy.start(), revoked)


def test_a_restore_keeps_what_is_true_of_the_line_now(toy, connect):
    http = toy.start().server.http
    http.put("/api/v1/running", json={"lot": "Monday"}).raise_for_status()
    back_up(toy, "monday")
    http.put("/api/v1/running", json={"lot": "Friday"}).raise_for_status()
    connect().write(part_id=1)
    toy.box()
    with toy.full_disk():
        toy.send_box()
        eventually(lambda: "store_failed" in toy.fault_codes())
        toy.server.kill()
    assert "the lot, which is Friday" in restore(toy, "monday").stderr
    result = toy.start().box()
    assert (result["lot"], result["reason_code"]) == ("Friday", "not_identified")
    toy.alarm("1 trigger got no result")


@pytest.mark.parametrize("while_it_runs", [False, True])
def test_a_backups_database_that_is_copied_in_by_hand_is_not_ruined_by_the_old_log(toy, while_it_runs):
    published = [toy.start().box()["seq"]]
    back_up(toy, "monday")
    for _ in range(2):
        published += [toy.box()["seq"] for _ in range(30)]
        if not while_it_runs:
            toy.server.kill()
        shutil.copy(toy.place / "backups" / "monday" / "results.db", toy.place / "copy").rename(toy.folder.database)
        if while_it_runs:
            toy.stop()
        published.append(toy.start().box()["seq"])
        assert [entry["seq"] for entry in toy.history()] == [1, published[-1]]
        toy.alarm("runs on a backup")
        assert not toy.folder.rescued_database.exists()  # it would come back at the next deletion
    assert published == sorted(set(published))


def test_a_damaged_database_is_an_alarm_and_no_backup(toy):
    toy.start().box()
    toy.stop()
    with closing(sqlite3.connect(toy.folder.database)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'lab_samples'")
    with toy.folder.database.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(4096), 4096 * (page - 1))
    assert "results.db is damaged" in back_up(toy, "damaged", status=1).stderr
    assert toy.start().server.http.get("/api/v1/lab-samples").status_code == 503
    toy.alarm("The database is damaged")


@pytest.mark.parametrize("file", ["toy.model", "station.calibration", "results.db"])
def test_what_is_not_whole_is_neither_backed_up_nor_restored(toy, file):
    toy.start().box()
    toy.stop()
    back_up(toy, "whole")
    before = toy.folder.database.read_bytes()
    damaged = toy.place / "backups" / "whole" / file
    os.truncate(damaged, damaged.stat().st_size // 2)
    assert file in restore(toy, "whole", status=1).stderr
    assert toy.folder.database.read_bytes() == before

    (toy.folder.path / file).unlink()
    assert file in back_up(toy, "lacking", status=1).stderr
    assert [path.name for path in (toy.place / "backups").iterdir()] == ["whole"]


def test_a_backup_never_takes_the_room_that_the_recordings_need(toy):
    reserve_gb = shutil.disk_usage(toy.place).free / 2e9
    toy.configure("recording", f"reserve_gb = {reserve_gb}")
    toy.start().box(Kind.fat)
    [image] = eventually(lambda: list(toy.folder.recordings.glob("*/captures/[0-9]*1.tif")))
    os.truncate(image, round(1.5e9 * reserve_gb))  # sparse here, but a copy would fit only by using the reserve
    assert "The copy needs" in back_up(toy, "tight", "--recordings", status=1).stderr
    assert image.exists()
    assert not list((toy.place / "backups").iterdir())


def test_a_backup_succeeds_while_old_images_are_being_deleted(toy):
    edit(toy.folder.config, "[recording]", '[recording]\nkeep = "all"\nmax_gb = 0.0002')
    toy.start()
    backed_up = threading.Event()

    def belt():
        while not backed_up.is_set():
            toy.send_box()

    (thread := threading.Thread(target=belt)).start()
    try:
        eventually(lambda: "to stay within" in toy.server.log)
        for number in range(4):
            back_up(toy, str(number), "--recordings")
    finally:
        backed_up.set()
        thread.join()
    assert " 0 changed" in toy.inline("replay", toy.place / "backups" / "3").stderr
