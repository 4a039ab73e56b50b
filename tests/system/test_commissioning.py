"""From unboxing to the first pass, with the real Basler driver on pylon's emulator."""

import shutil

import cv2
import numpy as np
import pytest

from drivers.simulated.boxes import PAINT_CLASSES, box_scene
from inline.config.folder import StationFolder
from inline.demo.meat import COLORS
from inline.files.bundles import read_calibration
from inline.files.masks import MaskClass, write_classes, write_labels
from inline.files.recordings import read_recording
from inline.training.collecting import sample_name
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


def test_from_init_to_the_first_pass(tmp_path, array):
    folder, training = StationFolder(tmp_path / "station"), tmp_path / "training"
    run("init", folder.path, "--driver", "basler")
    emulate(folder)
    assert "inline calibrate --station" in run("check", folder.path, status=1).stdout
    run("calibrate", "--station", folder.path, "--white-reflectance", 0.95)
    assert "edge_width_px" in (folder.path / "calibration.html").read_text()

    rng = np.random.default_rng(5)
    scenes = [box_scene(rng, "fat trim", None, fill_mm) for fill_mm in (40, 80, 120, 60)]
    painted = {(scene.boxes[0].crate.plastic, scene.boxes[0].crate.is_lined) for scene in scenes[:3]}
    while (scenes[-1].boxes[0].crate.plastic, scenes[-1].boxes[0].crate.is_lined) not in painted:
        scenes[-1] = box_scene(rng, "fat trim", None, 60)
    with running(folder) as line:
        assert [line.grade(scene).reason_code for scene in scenes[:3]] == 3 * ["no_model"]
    run("collect", folder.path, "-o", training)

    # The simulator stands in for the person who paints.
    classes = [MaskClass(name, COLORS[name]) for name in ("background", "box", "meat", "fat")]
    write_classes(training / "classes.csv", classes)
    names, calibration = [entry.name for entry in classes], read_calibration(folder.calibration).content
    indices = np.array([names.index(name) if name in names else -1 for name in (*PAINT_CLASSES, "")], np.int16)
    for part, scene in zip(read_recording(folder.path), scenes[:3], strict=True):
        pixel_map = calibration.rectifier.maps(calibration.aligner.align(part.capture().pixels).heights)[1]
        mask = cv2.remap(indices[scene.painted(array.optics[1])], pixel_map, None, cv2.INTER_NEAREST, borderValue=-1)
        assert (training / f"{sample_name(part.result)}_preview.png").exists()
        write_labels(training / f"{sample_name(part.result)}_mask.png", mask, classes)
    run("train", "meat", training, "-o", folder.path / "meat.model")

    with folder.config.open("a") as file:
        file.write('[[models]]\nname = "meat"\nfile = "meat.model"\n[limits.all]\nfat_pct = { max = 55 }\n')
    run("check", folder.path)
    with running(folder) as line:
        result = line.grade(scenes[3])
    assert (result.verdict, result.origin) == ("pass", "simulated"), result.reason
    assert result.measurements["fat_pct"] == pytest.approx(scenes[3].true_shares_pct()["fat"], abs=3)

    folder.edit_config(lambda document: document["bands"][2].update({"exposure_us": 1100}))
    with running(folder) as line:
        assert "exposure_us at 585 nm is 1100" in line.grade(scenes[3]).reason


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
        "[simulation]\nwidth_px = 480\nparts_per_s = 1\nflawed_share = 0",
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
