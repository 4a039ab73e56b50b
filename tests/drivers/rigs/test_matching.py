import numpy as np
import pytest

from drivers.camera import Frame
from drivers.capture import MISSED_PULSE
from drivers.rigs.matching import Matcher, Timing

TIMING = Timing(window_s=0.1, min_gap_s=0.4, timeout_s=1.0)
CAMERAS = 6


def play(arrivals, announced=(), timing=TIMING, cameras=CAMERAS):
    """Feed (time, camera, frame) to a matcher, and return its captures."""
    matcher, captures = Matcher([str(camera) for camera in range(cameras)], timing), []
    for now_s, camera, frame in sorted([*arrivals, *((t, None, None) for t in announced)], key=lambda event: event[0]):
        captures += matcher.finished(now_s)
        matcher.expect(now_s) if frame is None else matcher.add(camera, frame, now_s)
        captures += matcher.finished(now_s)
    return captures + matcher.finished(np.inf)


def triggers_in(capture):
    return {int(pixels) for pixels in capture.pixels}


@pytest.mark.parametrize("software", [False, True])
@pytest.mark.parametrize(("marks", "latest_s"), [("timestamp", 3.0), ("counter", 0.25), ("none", 0.25)])
def test_ten_thousand_triggers_never_mix_and_give_one_capture_each(marks, latest_s, software):
    rng = np.random.default_rng(7)
    times_s = np.cumsum(rng.uniform(0.4, 0.9, 10_000))
    arrivals, spoiled = [], set()
    for camera in range(CAMERAS):
        frame_id, first_count, epoch_s, drift = 65_000, rng.integers(2**16), rng.uniform(0, 1e4), rng.normal(1, 3e-5)
        free_s = 0.0
        for number, (time_s, luck) in enumerate(zip(times_s, rng.random(len(times_s)), strict=True)):
            fault = (
                ["lost", "dropped", "late", "doubled", "broken", None][min(int(luck / 0.005), 5)] if number else None
            )
            if fault:
                spoiled.add(number)
            frame_id = frame_id if fault == "lost" else frame_id % 65_535 + 1
            if fault in ("lost", "dropped"):
                continue
            usual_s = time_s + 0.01 * (camera + 1)
            # A camera's frames keep their order, so one that is late holds up those behind it.
            free_s = max(free_s + 1e-4, time_s + rng.uniform(0.12, latest_s) if fault == "late" else usual_s)
            if free_s > usual_s:
                spoiled.add(number)
            frame = Frame(
                None if fault == "broken" else np.array(number),
                frame_id,
                (first_count + number) % 2**16 if marks == "counter" else None,
                epoch_s + drift * time_s if marks == "timestamp" else None,
            )
            arrivals += [(free_s + 1e-5 * copy, camera, frame) for copy in range(2 if fault == "doubled" else 1)]

    captures = play(arrivals, times_s if software else ())
    assert len(captures) == len(times_s)
    for number, capture in enumerate(captures):
        assert triggers_in(capture) <= {number}
        assert capture.problem is None or number in spoiled
        assert capture.problem or len(capture.pixels) == CAMERAS
    assert 500 < sum(capture.problem is not None for capture in captures) < 1500


def frames_at(time_s, number, cameras=range(2), **marks):
    return [(time_s, camera, Frame(np.array(number), number, **marks)) for camera in cameras]


def test_a_counter_exposes_a_frame_that_is_a_whole_trigger_late():
    arrivals = frames_at(1, 0, trigger_count=0) + frames_at(2, 1, [0], trigger_count=1)
    arrivals += frames_at(3, 1, [1], trigger_count=1) + frames_at(3, 2, [0], trigger_count=2)
    captures = play(arrivals + frames_at(4, 3, trigger_count=3), cameras=2)
    assert [capture.problem is None for capture in captures] == [True, False, False, True]


def test_of_a_straggler_and_a_fresh_frame_the_fresh_one_is_used():
    arrivals = frames_at(1, 0, [0]) + frames_at(2, 0, [1]) + frames_at(2.01, 1, [0]) + frames_at(2.05, 1, [1])
    _, second = play(arrivals, cameras=2)
    assert (second.problem, triggers_in(second)) == (None, {1})


def test_a_bounce_is_ignored_and_a_trigger_too_soon_is_reported():
    arrivals = frames_at(1, 0) + frames_at(1.12, 1) + frames_at(1.25, 2) + frames_at(2, 3)
    captures = play(arrivals, timing=Timing(debounce_s=0.15), cameras=2)
    assert [capture.problem for capture in captures] == [None, "the trigger came too soon after the last", None]


@pytest.mark.parametrize("has_timestamps", [True, False])
@pytest.mark.parametrize(("cameras", "turn_s"), [(6, 0.021), (6, 0.042), (3, 0.085), (2, 0.14)])
def test_frames_that_are_sent_in_turn_and_sometimes_lost_never_mix(cameras, turn_s, has_timestamps):
    rng = np.random.default_rng(11)
    times_s = np.cumsum(rng.choice([0.4, 0.45, 0.8], 2000))
    lost = rng.random((len(times_s), cameras)) < 0.03
    arrivals = [
        (
            time_s + (camera + 1) * turn_s,
            camera,
            Frame(pixels, number, None, camera + time_s if has_timestamps else None),
        )
        for number, time_s in enumerate(times_s)
        for pixels in [np.broadcast_to(np.uint8(0), (round(turn_s * 117e6),))]
        for camera in np.flatnonzero(~lost[number])
    ]
    whole = [capture for capture in play(arrivals, cameras=cameras) if capture.problem is None]
    assert all(len({frame.frame_id for frame in capture.frames}) == 1 for capture in whole)
    assert len(whole) > 0.9 * (~lost.any(axis=1)).sum()


def test_a_pulse_that_a_software_trigger_hid_gives_one_capture_more():
    captures = play(frames_at(1.01, 0, missed_pulse=True), announced=[1], cameras=2)
    assert [(capture.problem, len(capture.pixels)) for capture in captures] == [(None, 2), (MISSED_PULSE, 0)]


def large_frames(times_s, in_turn, has_exact_time):
    """Of six cameras at 2448 x 2048 in Mono12, which send in turn or all together."""
    pixels = np.broadcast_to(np.uint16(0), (2048, 2448))
    return [
        (
            time_s + 0.085 * (camera + 1 if in_turn else 6),
            camera,
            Frame(pixels, number, None, 99 * camera + time_s, time_s if has_exact_time(camera, number) else None),
        )
        for number, time_s in enumerate(times_s)
        for camera in range(CAMERAS)
    ]


def parts_in(captures):
    return [{frame.frame_id for frame in capture.frames} for capture in captures if capture.problem is None]


@pytest.mark.parametrize("in_turn", [True, False])
@pytest.mark.parametrize("rough_camera", [0, 3, 5])
def test_exact_and_rough_times_are_never_compared(in_turn, rough_camera):
    each_alone = [{number} for number in range(20)]
    close, far = Timing(min_gap_s=0.55), Timing(min_gap_s=0.71)
    one_failed_reading = large_frames(0.6 * np.arange(20), in_turn, lambda *frame: frame != (rough_camera, 7))
    assert parts_in(play(one_failed_reading, timing=close)) == each_alone

    def has_a_latch(camera, number):
        return camera != rough_camera

    assert parts_in(play(large_frames(0.75 * np.arange(20), in_turn, has_a_latch), timing=far)) == each_alone
    too_close = parts_in(play(large_frames(0.6 * np.arange(20), in_turn, has_a_latch), timing=close))
    assert all(len(parts) == 1 for parts in too_close)


def test_frames_that_outlast_the_gap_are_not_given_to_the_next_software_trigger():
    times_s = 0.5 * np.arange(20)
    captures = play(large_frames(times_s, False, lambda *frame: False), announced=times_s)
    assert [{frame.frame_id for frame in capture.frames} for capture in captures] == [{number} for number in range(20)]
    assert "may be those of the next trigger" in captures[0].problem
