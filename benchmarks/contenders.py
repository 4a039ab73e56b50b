"""Runs each contender in a process of its own, so that none is bound by another's settings, and lets them take turns.

python -m benchmarks.contenders KIND ARGUMENTS... is one such process. It times one run for each line that it reads.
"""

import importlib
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

THREADS = 2
WARM_UP_ROUNDS = 3
ROUNDS = 15
REST_S = 0.25  # a library's threads spin for a while after their work, and would slow the next contender
THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


def take_turns(contenders):
    """Each one's median time in milliseconds. `contenders` gives each name its arguments and its environment."""
    usual = {name: value for name, value in os.environ.items() if name not in THREAD_SETTINGS}
    times_ms = {name: [] for name in contenders}
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", __file__, *map(str, arguments)],
                    env=usual | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, (arguments, environment) in contenders.items()
        }
        for _ in range(WARM_UP_ROUNDS + ROUNDS):
            for name, process in processes.items():
                print(file=process.stdin, flush=True)
                times_ms[name].append(float(process.stdout.readline()))
                time.sleep(REST_S)
    return {name: float(np.median(taken[WARM_UP_ROUNDS:])) for name, taken in times_ms.items()}


def ours(captures, model, calibration, limits):
    """What `inline inspect` does with each file. Each run takes the next one in the folder `captures`."""
    from inline.training.inspector import Inspector

    inspector = Inspector.load(Path(model), Path(calibration), Path(limits), None)
    files = iter(sorted(Path(captures).iterdir()))
    return lambda: list(inspector.inspect(next(files)))


def expert(captures, prepared, method):
    from benchmarks.expert import ExpertStack

    grade = getattr(ExpertStack(prepared), method)
    files = iter(sorted(Path(captures).iterdir()))
    return lambda: grade(next(files))


def dish(frames, station, module_of_rectified):
    """From raw frames through all of a station's models, with whichever release is on the path."""
    from inline.files.bundles import read_calibration, read_model
    from inline.grading.measure import measure

    rectified = importlib.import_module(module_of_rectified).rectified
    calibration = read_calibration(Path(station) / "station.calibration").content
    models = [read_model(path).content for path in sorted(Path(station).glob("models/*"))]
    capture = np.load(frames)

    def grade():
        measured = measure(rectified(capture, calibration.wavelengths_nm, calibration), models)
        assert measured.label
        assert "moisture_pct" in measured.measurements

    return grade


def main(kind, *arguments):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    job = {"ours": ours, "expert": expert, "dish": dish}[kind](*arguments)
    for _ in sys.stdin:
        started = time.perf_counter()
        job()
        print(1000 * (time.perf_counter() - started), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
