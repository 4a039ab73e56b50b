"""Calibrating and triggering whole stations, also with the real Basler driver on pylon's emulator."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from drivers.simulated.sand import bucket, sand_scene
from inline.cli.lines import line_of
from inline.commissioning.bench import open_bench
from inline.config.folder import StationFolder
from inline.demo.sand import painted
from inline.errors import UserError
from inline.files.bundles import read_calibration, write_calibration
from inline.files.masks import read_classes, write_labels
from tests.support import edit, eventually, run, running

SERIALS = [f"0815-000{place}" for place in range(6)]


def emulate(folder):
    def change(document):
        document["cameras"]["driver"], document["lights"]["driver"] = "basler", "simulated"
        document["trigger"].update({"source": "software", "window_ms": 300, "min_gap_ms": 600})
        document["simulation"] = {"width_px": 640, "seed": 1}
        for band, serial in zip(document["bands"], SERIALS, strict=True):
            band["serial"] = serial

    return folder.edit_config(change)


def test_one_colour_camera_grades_sand(tmp_path):
    folder, training = StationFolder(tmp_path / "station"), tmp_path / "training"
    run("init", folder.path, "--driver", "emulated", "--color")
    edit(
        folder.config,
        'source = "line"',
        'source = "software"\nwindow_ms = 5\nmin_gap_ms = 10\nframe_timeout_ms = 20000',
    )
    edit(folder.config, "[simulation]", "[simulation]\nwidth_px = 960")
    edit(folder.config, "# deadline_ms = 2000", "deadline_ms = 20000")
    with pytest.raises(UserError, match="One camera cannot measure height"):
        run("calibrate", "--station", folder.path, "--heights", "20,140")
    assert "The calibration is good" in run("calibrate", "--station", folder.path).stdout
    assert "ok    lights" in run("check", folder.path, status=1).stdout

    rng = np.random.default_rng(2)
    dishes = []
    for curve in ("fine", "coarse"):
        dishes += [sand_scene(rng, bucket(rng, curve=curve)) for _ in range(8)]
        with running(folder) as line:
            assert [line.grade(dish).reason_code for dish in dishes[-8:]] == 8 * ["no_model"]
        run("collect", folder.path, "-o", training, "--label", curve, "--latest", 8, "--classes", "belt,dish,sand")
    with pytest.raises(UserError, match="has other classes"):
        run("collect", folder.path, "-o", training, "--classes", "belt,sand")
    # The simulator stands in for the person who paints.
    array, calibration = line.hardware.line.array, read_calibration(folder.calibration).content
    for path, dish in zip(sorted(training.glob("*_mask.png")), dishes, strict=True):
        write_labels(path, painted(array, calibration, dish), read_classes(training / "classes.csv"))
    run("train", "aggregate", training, "-o", folder.path / "models" / "aggregate.model")
    head, models = folder.config.read_text().split("# [[models]]")
    folder.config.write_text(head + "[[models]]" + re.sub(r"(?m)^# (?!What)", "", models))

    with running(folder) as line:
        results = [line.grade(sand_scene(rng, bucket(rng, curve=curve))) for curve in 3 * ("fine", "coarse")]
    assert "pass" in [result.verdict for result in results[::2]], results[0].reason
    assert "pass" not in [result.verdict for result in results[1::2]]


def test_a_calibration_is_tied_to_each_node_that_changes_the_counts(folder):
    def reason(**cameras):
        folder.edit_config(lambda document: document["cameras"].update(cameras))
        with running(folder) as line:
            return line.grade().reason

    emulate(folder)
    # As the first release left it: the calibration knows its cameras, but none of their nodes.
    with open_bench(line_of(folder, folder.read_config()).hardware) as bench:
        bands = bench.hardware.instrument(bench.rig)
    known = [{key: band[key] for key in band.keys() - {"nodes", "light_rating"}} for band in bands]
    write_calibration(folder.calibration, replace(read_calibration(folder.calibration).content, instrument=known))

    assert "no longer fits" not in reason(nodes={"BlackLevel": 4})
    assert "no longer fits" not in reason(nodes={"BlackLevel": 4, "GevSCPD": 100})
    assert "BlackLevel at 470 nm is 0, not 4" in reason(nodes={})
    assert "ReverseX at 470 nm is true, not false" in reason(nodes={"BlackLevel": 4, "ReverseX": True})
    assert "ReverseX at 470 nm is true" in run("check", folder.path, status=1).stdout


def test_the_basler_driver_gives_the_simulated_drivers_results_and_survives_faults(folder, tmp_path):
    edit(folder.config, 'source = "line"', 'source = "software"')
    twin = StationFolder(shutil.copytree(folder.path, tmp_path / "twin"))
    with running(twin) as line:
        expected = [line.grade() for _ in range(3)]
    with running(folder, emulate(folder)) as line:
        for wanted in expected:
            result = line.grade()
            assert (result.verdict, result.measurements) == (wanted.verdict, wanted.measurements)

        camera = line.hardware.cameras[2].camera
        camera.device.ForceFailedBufferCount.Value = 1
        camera.device.ForceFailedBuffer.Execute()
        assert line.grade().reason == "a broken frame from 585 nm"
        assert line.grade().label
        camera.device.StreamGrabber.ImposedError.Value = "noise"
        assert line.grade().reason == "no frame in time from 585 nm"
        assert "fat_pct" in line.grade().measurements
        camera.device.FirePnPCallback.Execute()
        assert "camera 585 nm" in eventually(lambda: line.station.status().faults)[0]
        assert line.grade().reason_code not in ("bad_capture", "not_aligned", "not_calibrated")


def test_a_calibration_from_files_is_tied_to_the_settings_that_it_first_meets(folder):
    edit(folder.config, 'source = "line"', 'source = "software"')
    with running(folder) as line:
        assert line.grade().label
    edit(folder.config, "light_pct = 50", "light_pct = 55")
    with running(folder) as line:
        assert line.grade().reason_code == "not_calibrated"


def test_a_sequential_station_is_calibrated_and_triggered_by_its_photo_eye(tmp_path):
    folder = StationFolder(tmp_path)
    run("init", tmp_path, "--sequential")
    edit(
        folder.config,
        "[simulation]",
        "[simulation]\nwidth_px = 480\nparts_per_s = 1",
    )
    edit(folder.config, "exposure_us = 1000", "exposure_us = 200")  # too dim for the LEDs alone to mend
    run("calibrate", "--station", tmp_path)
    assert folder.read_config().cameras.exposure_us > 400
    with running(folder) as line:
        assert eventually(lambda: line.results.get(2)).reason_code == "no_model"
    run("collect", tmp_path, "-o", tmp_path / "training")  # fails unless the bands align


def test_software_triggers_over_http_and_by_timer(serve, folder):
    edit(folder.config, 'source = "line"', 'source = "software"')
    server = serve("demo", "--dir", folder.path)
    eventually(lambda: server.get("status")["state"] == "operational")
    assert server.http.post("/api/v1/trigger").status_code == 202
    assert server.results(1)[0]["label"]
    server.kill()
    edit(folder.config, "# interval_s = 2", "interval_s = 0.5")
    assert len(serve("serve", folder.path).results(3)) >= 3
