"""The real process grades what arrives in a folder: when it is complete, and exactly once."""

import cv2
import numpy as np
import psutil

from inline.files.recordings import images_by_seq
from tests.passages import passage, write_video
from tests.phantoms import write_joint
from tests.support import bearer, edit, eventually, run, token_for
from tests.watching import watching_station

LEAN_ENOUGH = "[limits.all]\nlean_pct = { min = 55 }\n[plc.measurements]\nlean_pct = { slot = 1, scale = 10 }\n"
NONE_STANDS = "[limits.moving]\nmeasure_only = true\n[limits.stopped]\nstopped_count = { max = 0 }\n"


def deliver(incoming, name, **options):
    """Under a hidden name until it is whole, so that no test depends on how fast it is written."""
    files = write_joint(incoming / ".copying", **options)
    (incoming / ".copying").rename(incoming / name)
    return [incoming / name / file.name for file in files]


def alarms(server):
    return " ".join(alarm["cause"] for alarm in server.get("alarms")["alarms"])


def test_each_scan_is_one_part_also_across_a_kill_and_a_halt(serve, tmp_path):
    folder, incoming = watching_station(tmp_path, "carcass", LEAN_ENOUGH)
    token = bearer(token_for(folder, "plc"))
    run("check", folder.path)
    deliver(incoming, "412", fat_mm=10)
    server = serve("serve", folder.path)
    [first] = server.results(1)
    assert (first["part_id"], first["verdict"], first["origin"]) == ("412", "pass", "live")
    read = server.get("plc")
    assert (read["part_id"], read["verdict"], read["value_1"]) == (
        412,
        1,
        round(10 * first["measurements"]["lean_pct"]),
    )
    assert server.http.post("/api/v1/trigger", headers=token).status_code == 409

    server.http.post("/api/v1/halt", headers=token).raise_for_status()
    deliver(incoming, "413", fat_mm=35)
    server.kill()
    server = serve("serve", folder.path)
    assert server.get("status")["latest_seq"] == first["seq"]
    server.http.post("/api/v1/resume", headers=token).raise_for_status()
    deliver(incoming, "414")
    assert [(result["part_id"], result["verdict"]) for result in server.results(3)][1:] == [
        ("413", "reject"),
        ("414", "pass"),
    ]
    eventually(lambda: 2 in images_by_seq(folder.recordings))  # it is written after its result
    server.kill()
    server = serve("serve", folder.path)
    assert server.http.get("/api/v1/results/2/overlay.jpg").content[:2] == b"\xff\xd8"  # from the recordings
    run("preflight", folder.path)

    incoming.rename(tmp_path / "unmounted")
    eventually(lambda: server.get("status")["state"] == "error")
    (tmp_path / "unmounted").rename(incoming)
    deliver(incoming, "415")
    assert [result["part_id"] for result in server.results(4)] == ["412", "413", "414", "415"]


def test_a_copy_that_stalls_is_waited_for_and_one_that_stays_broken_is_manual(serve, tmp_path):
    folder, incoming = watching_station(tmp_path, "carcass", LEAN_ENOUGH)
    edit(folder.config, "give_up_s = 3", "give_up_s = 1000")
    stalled = deliver(incoming, "1", count=6)[2]
    stalled.rename(tmp_path / "on its way")
    deliver(incoming, "2")
    server = serve("serve", folder.path)
    assert [result["part_id"] for result in server.results(1)] == ["2"]
    (tmp_path / "on its way").rename(stalled)
    assert [(result["part_id"], result["verdict"]) for result in server.results(2)][1] == ("1", "pass")

    (tmp_path / "3").mkdir()
    last = deliver(tmp_path / "3", "DICOM", count=6)[-1]
    last.rename(tmp_path / "late")
    (tmp_path / "3").rename(incoming / "3")
    server.results(3)
    server.kill()
    edit(folder.config, "give_up_s = 1000", "give_up_s = 0.5")
    server = serve("serve", folder.path)
    eventually(lambda: server.get("status")["waiting"] == 0)
    (tmp_path / "late").rename(incoming / "3" / "DICOM" / last.name)
    eventually(lambda: "3 got more files after it had been graded" in alarms(server))

    for name, spoil in {
        "Doe 4": lambda files: files[2].unlink(),
        "Roe 4": lambda files: [file.unlink() for file in files[:2]],
        "5": lambda files: files[0].with_name("export.tmp").touch(),
    }.items():
        spoil(deliver(tmp_path, name, count=6, PatientName=name[:3]))
        (tmp_path / name).rename(incoming / name)
    broken = {result["part_id"]: result["reason"] for result in server.results(7)[4:] if result["verdict"] == "manual"}
    assert sorted(part_id[:2] for part_id in broken) == ["4~", "4~", "5"]
    assert all(words in str(broken) for words in ("slices are missing", "begins at slice 3", "temporary name"))
    assert "oe" not in str(broken)


def test_a_video_that_grows_goes_on_at_its_next_scene(serve, tmp_path):
    folder, incoming = watching_station(tmp_path, "movement", NONE_STANDS)
    whole = write_video(tmp_path / "whole.ts", passage(4, scenes=5)[0], "mpg2").read_bytes()
    (incoming / "rec.ts").write_bytes(whole[: len(whole) * 2 // 3])
    server = serve("serve", folder.path)
    eventually(lambda: server.results(2) and server.get("status")["waiting"] == 0)
    (incoming / "rec.ts").write_bytes(whole)
    assert [result["part_id"] for result in server.results(5)] == [f"rec:{scene}" for scene in range(1, 6)]


def test_each_scene_is_one_part_and_a_blockage_is_an_alarm(serve, tmp_path):
    folder, incoming = watching_station(tmp_path, "movement", NONE_STANDS)
    frames, _ = passage(4, scenes=4)
    write_video(incoming / "cam1.mp4", frames[50:] + 11 * 25 * frames[-1:] + frames[50:75])
    server = serve("serve", folder.path)
    server.results(2)
    server.kill()
    server = serve("serve", folder.path)
    results = server.results(14)
    assert [result["part_id"] for result in results] == [f"cam1:{scene}" for scene in range(1, 15)]
    assert [result["verdict"] for result in results] == [*2 * ["pass"], *11 * ["reject"], "pass"]
    eventually(lambda: "The passage is blocked" in alarms(server))


def test_images_are_graded_and_the_measuring_process_is_replaced(serve, tmp_path):
    (tmp_path / "sizes.toml").write_text('name = "sizes"\n[[steps]]\nstep = "find_particles"\n')
    (tmp_path / "data").mkdir()
    picture = cv2.circle(np.random.default_rng(0).normal(200, 1, (128, 128)).astype(np.uint8), (64, 64), 20, 60, -1)
    cv2.imwrite(str(tmp_path / "data" / "a.png"), picture)
    tables = "[limits.all]\nmeasure_only = true\n"
    folder, incoming = watching_station(tmp_path, tmp_path / "sizes.toml", tables, tmp_path / "data")
    server = serve("serve", folder.path)
    for count in (1, 2):  # a microscope may save each image under the same name
        cv2.imwrite(str(incoming / "snap.png"), picture)
        (incoming / "snap.xml").write_text("<settings/>")
        assert [len(result["objects"]) for result in server.results(count)] == count * [1]

    [measuring] = [own for own in psutil.Process(server.process.pid).children() if "spawn_main" in str(own.cmdline())]
    measuring.kill()
    cv2.imwrite(str(incoming / "next.png"), picture)
    assert server.results(3)[2]["verdict"] == "pass"

    server.kill()
    edit(folder.config, "[watch]", "deadline_ms = 0.001\n[watch]")
    cv2.imwrite(str(incoming / "hangs.png"), picture)
    assert serve("serve", folder.path).results(4)[3]["reason_code"] == "measuring_failed"
