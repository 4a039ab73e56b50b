"""The recipe `movement` on simulated passages and on real video, through the commands."""

import cv2
import numpy as np
import pytest

from inline.errors import UserError
from inline.files.videos import Video
from tests.passages import passage, write_video
from tests.support import run, run_json


def recipe(tmp_path, keys):
    (tmp_path / "own.toml").write_text(f'name = "own"\n[[steps]]\nstep = "movement"\n{keys}\n')
    return tmp_path / "own.toml"


def labels(model, video):
    return [result["label"] for result in run_json("inspect", model, video)]


def test_one_animal_that_stops_or_turns_among_walkers_decides_the_label(tmp_path):
    right = []
    for seed, trouble in enumerate(2 * ["stopped", "reversing"] + [None], 100):
        frames, truth = passage(seed, trouble=trouble)
        found = labels("movement", write_video(tmp_path / "passage.mp4", frames))
        assert (trouble or "moving") in found
        right += [label == true for label, true in zip(found, truth, strict=True)]
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize(("grey", "half_width", "hot_spot"), [(110, 20, False), (120, 20, True), (210, 9, False)])
def test_a_cooler_or_smaller_animal_that_stands_is_seen(tmp_path, grey, half_width, hot_spot):
    def frame(number):
        picture = np.full((216, 384), 50, np.uint8)
        cv2.ellipse(picture, (200, 150), (2 * half_width, half_width), 0, 0, 360, grey, -1)
        if hot_spot:
            return cv2.circle(picture, (40, 40), 5, 255, -1)
        return cv2.ellipse(picture, (80 + 4 * number, 60), (45, 21), 0, 0, 360, 210, -1)

    assert labels("movement", write_video(tmp_path / "scene.mp4", list(map(frame, range(25))))) == ["stopped"]


def test_a_cow_walks_in_and_stands(shared_data, tmp_path):
    cow, leftwards = shared_data / "cow-thermal" / "cow_walking_in.mp4", recipe(tmp_path, 'direction = "left"')
    assert labels(leftwards, cow) == ["empty", *4 * ["moving"], *10 * ["stopped"]]
    frames = [frame for scene in Video.open(cow).scenes() for frame in scene.frames()]
    backwards = write_video(tmp_path / "backwards.mp4", frames[::-1])
    assert labels(leftwards, backwards) == [*10 * ["stopped"], *4 * ["reversing"], "empty"]


def test_pigs_that_stand_never_move(shared_data):
    assert set(labels("movement", shared_data / "overhead-video" / "pigs_standing.mp4")) == {"stopped"}


def test_training_learns_the_direction_the_fixtures_and_normal_traffic(tmp_path):
    def leftwards(path, frames):
        return write_video(tmp_path / path, [frame[:, ::-1] for frame in frames])

    leftwards("normal/monday.mp4", passage(1, scenes=23, lamp=True)[0])
    [figures] = run_json("train", "movement", tmp_path / "normal", "-o", tmp_path / "m")
    assert (figures["samples"], figures["direction"], figures["chart"]) == (23, "left", "T² and Q")

    frames, truth = passage(1, trouble="stopped", lamp=True)
    results = run_json("inspect", tmp_path / "m", leftwards("trial.mp4", frames), "--labels", tmp_path / "out")
    assert sum(result["label"] != true for result, true in zip(results, truth, strict=True)) <= 2
    scores = {
        result["label"]: max(result["measurements"][name] for name in ("t2_score", "q_score")) for result in results
    }
    assert scores["stopped"] > 1
    assert len(list((tmp_path / "out").glob("trial-*.png"))) == 8

    leftwards("sorted/reversing/a.mp4", passage(1, scenes=4, lamp=True)[0][:49:-1])
    assert run_json("evaluate", tmp_path / "m", tmp_path / "sorted")[0]["confusion"] == {"reversing": {"reversing": 2}}
    with pytest.raises(UserError, match="walk the expected way"):
        run("train", recipe(tmp_path, 'direction = "left"'), tmp_path / "sorted/reversing", "-o", tmp_path / "m")


def test_a_video_in_which_no_animal_can_be_seen_is_not_taken_for_empty(tmp_path):
    frames, _ = passage(2, scenes=4)
    faint = [(110 + 0.2 * frame).astype(np.uint8) for frame in frames[75:]]
    for video in ([np.zeros_like(frames[0])] * 25, [255 - frame for frame in frames[75:]], faint):
        [result] = run_json("inspect", "movement", write_video(tmp_path / "video.mp4", video))
        assert result["verdict"] == "manual" or result["label"] != "empty"


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "mp4v"), ("avi", "MJPG"), ("mkv", "MJPG")])
def test_a_video_that_breaks_off_gives_no_scene(tmp_path, suffix, codec):
    video = write_video(tmp_path / f"cut.{suffix}", passage(3, scenes=3)[0], codec)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    refused = run("inspect", "movement", video, status=1)
    assert (refused.stdout, "truncated" in refused.stderr) == ("", True)
