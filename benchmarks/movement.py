"""The recipe `movement`, untrained, on simulated passages that have been through an MP4 file."""

import tempfile
import time
from collections import Counter
from pathlib import Path

from inline.training.inspector import Inspector
from tests.passages import passage, write_video

SEEDS = range(1000, 1045)
TROUBLES = (None, "stopped", "reversing")


def main(video):
    inspector = Inspector.load(Path("movement"), None, None, None)
    pairs, noticed, false_alarms, manual, took_s = Counter(), 0, 0, 0, 0.0
    for seed in SEEDS:
        trouble = TROUBLES[seed % len(TROUBLES)]
        frames, truth = passage(seed, trouble=trouble)
        write_video(video, frames)
        started_s = time.perf_counter()
        outcomes = [inspected.outcome for inspected in inspector.inspect(video)]
        took_s += time.perf_counter() - started_s
        labels = [outcome.label for outcome in outcomes]
        pairs.update(zip(truth, labels, strict=True))
        manual += sum(outcome.verdict == "manual" for outcome in outcomes)
        noticed += trouble in labels
        false_alarms += 0 if trouble else sum(label in TROUBLES for label in labels)
    right = sum(count for (true, label), count in pairs.items() if true == label)
    print(f"{right} of {pairs.total()} scenes right ({100 * right / pairs.total():.1f} %), {manual} manual")
    print(f"{noticed} of {len(SEEDS) * 2 // 3} troubles noticed, {false_alarms} false ones in normal traffic")
    print(f"{took_s / pairs.total():.2f} s a scene; true and given labels: {dict(pairs)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary, "passage.mp4"))
