"""The small picture that every part keeps."""

import os
import time

import cv2

from inline.config.station import GB, RecordingConfig
from inline.domain.result import Result
from inline.files.small_pictures import picture_file
from inline.station.picture_keeper import SHARE_OF_THE_BUDGET, PictureKeeper
from inline.station.retention import RetentionClock
from tests.hand_fed import hand_fed
from tests.support import a_result

PICTURE_BYTES = 8192


def test_a_pass_keeps_a_picture_beyond_a_restart(folder, lean_box):
    with hand_fed(folder, lean_box) as line:
        result = line.box()
    with hand_fed(folder, lean_box) as line:
        assert (result.verdict, line.station.has_frames(result)) == ("pass", False)
        assert 2000 < len(line.station.small_picture(result)) < 12_000
    assert 200 <= cv2.imread(picture_file(folder.pictures, result)).shape[1] <= 280


def test_the_oldest_pictures_go_for_the_budget_their_age_or_the_reserve(folder, store, clock):
    def kept_after(seqs, has_room=True):
        config = RecordingConfig(max_gb=250 * PICTURE_BYTES / SHARE_OF_THE_BUDGET / GB)
        keeper = PictureKeeper(folder.pictures, config, lambda: has_room, RetentionClock(folder, store, clock), clock)
        keeper.start()
        for seq in seqs:
            keeper.offer(Result(**dict(a_result()), seq=seq), lambda: os.urandom(PICTURE_BYTES))
        keeper.stop()
        return sorted(int(path.name[:9]) for path in folder.pictures.glob("*/*.jpg"))

    assert kept_after(range(1, 201)) == [*range(1, 201)]
    assert kept_after(range(201, 331)) == [*range(100, 331)]
    for path in folder.pictures.glob("000000100/*"):
        os.utime(path, 2 * (time.time() - 31 * 24 * 3600,))
    assert kept_after([331]) == [*range(200, 332)]
    assert kept_after([332], has_room=False) == []
