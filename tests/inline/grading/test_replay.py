import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from inline import testing
from inline.config.folder import StationFolder
from inline.config.template import write_station_toml
from inline.files.bundles import write_calibration, write_model
from inline.files.recordings import read_recording
from inline.store import Store
from tests.hand_fed import hand_fed
from tests.support import code_blocks, edit, eventually, page, run, run_json, running


def stored(folder):
    with closing(Store(folder.database)) as store:
        return [result.to_json() for result in store.results.after(0, 100)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, calibration, meat_model):
    folder = StationFolder(tmp_path_factory.mktemp("recorded"))
    write_station_toml(folder, demo="meat")
    write_calibration(folder.calibration, calibration)
    write_model(folder.path / "models" / "meat.model", meat_model)
    config = folder.read_config().changed(
        simulation={"width_px": 640, "seed": 4, "flawed_share": 0.3, "parts_per_s": 2}, recording={"keep": "all"}
    )
    with running(folder, config.model_copy(update={"deadline_ms": 20_000})) as line:
        eventually(lambda: line.results.get(5))
        line.hardware.line.cameras = line.hardware.cameras[1:]  # a loose trigger wire
        eventually(lambda: line.results.latest().reason_code == "bad_capture")
    return folder, stored(folder)


def essence(result):
    return [result[name] for name in ("time", "verdict", "reason", "label", "measurements", "models", "limits")]


def test_a_replay_reproduces_every_result_from_the_recording_alone(recorded, tmp_path):
    folder, results = recorded
    replayed = run_json("replay", shutil.copytree(folder.recordings, tmp_path / "moved"))
    assert [*map(essence, replayed)] == [*map(essence, results)]
    assert {part["origin"] for part in replayed} == {"replayed"}
    assert {"pass", "manual"} <= {part["verdict"] for part in replayed}


def test_processes_and_a_cluster_match_a_serial_run(recorded):
    from distributed import LocalCluster

    serial = run_json("replay", recorded[0].path)
    assert run_json("replay", recorded[0].path, "--jobs", 2) == serial
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert run_json("replay", recorded[0].path, "--scheduler", cluster.scheduler_address) == serial


def test_a_changed_verdict_is_listed_and_fails(recorded, tmp_path):
    (tmp_path / "strict.toml").write_text("[limits.ribs]\nfat_pct = { max = 0 }")
    assert "verdict pass -> " in run("replay", recorded[0].path, "--limits", tmp_path / "strict.toml", status=1).stdout


def test_the_replay_driver_feeds_a_whole_station_without_shedding(recorded, folder):
    source, results = recorded
    edit(folder.config, '[cameras]\ndriver = "simulated"', '[cameras]\ndriver = "replay"')
    with folder.config.open("a") as file:
        file.write(f"[replay]\nrecording = '{source.path}'\npace = 'full'\n")
    with running(folder) as line:
        eventually(lambda: line.results.get(len(results)))
    again = stored(folder)
    assert [*map(essence, again)] == [*map(essence, results)]
    assert again[0]["origin"] == "replayed"


@pytest.mark.parametrize("fault", [testing.drop_frame(540), testing.dim_band(850, 0.3), testing.shift_band(470, 4)])
def test_no_part_passes_with_an_injected_fault(recorded, fault):
    assert {part.verdict for part in testing.replay(recorded[0].path, faults=[fault])} == {"manual"}


def test_the_example_in_the_docs_runs(recorded, tmp_path):
    (tmp_path / "test_example.py").write_text(code_blocks(page("integrate/replay-tests.md"), "python")[0])
    shutil.copytree(recorded[0].recordings, tmp_path / "recordings")
    shutil.copy(recorded[0].path / "models" / "meat.model", tmp_path / "new.model")
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, check=True)


def test_a_line_torn_by_a_kill_costs_only_itself(recorded, tmp_path):
    copy = shutil.copytree(recorded[0].recordings, tmp_path / "copy")
    index = sorted(copy.glob("*/index.jsonl"))[-1]
    index.write_bytes(index.read_bytes()[:-20])
    assert len(read_recording(copy)) == len(recorded[1]) - 1


def test_collecting_again_keeps_what_was_painted_and_typed(recorded, tmp_path):
    run("collect", recorded[0].path, "-o", tmp_path, "--last", 3, "--label", "=ribs")
    mask, rows = next(tmp_path.glob("*_mask.png")), (tmp_path / "samples.csv").read_text()
    mask.write_bytes(b"painted")
    run("collect", recorded[0].path, "-o", tmp_path, "--last", 3)
    assert (mask.read_bytes(), (tmp_path / "samples.csv").read_text()) == (b"painted", rows)
    assert ",'=ribs" in rows


def test_the_oldest_images_go_when_the_recording_outgrows_its_size(folder):
    config = folder.read_config().changed(recording={"keep": "all", "max_gb": 0.003})
    with running(folder, config) as line:
        eventually(lambda: line.results.get(6))
    kept = [part.result.seq for part in read_recording(folder.path)]
    assert len(kept) <= 4
    assert kept[-1] == stored(folder)[-1]["seq"]


def test_a_laboratory_sample_does_not_hide_a_stations_recordings(folder, lean_box):
    with hand_fed(folder, lean_box, recording={"keep": "all"}) as line:
        line.station.mark_for_laboratory(line.box().seq)
        line.box()
    assert [part.result.seq for part in read_recording(folder.path)] == [1, 2]
