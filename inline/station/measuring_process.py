"""Measures the files of a watched folder in a process of its own.

A scan keeps Python busy for seconds, during which the PLC would get no answer. And a damaged file can crash a decoder.
"""

import multiprocessing
import signal
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

import cv2

from inline.domain.reasons import Reason
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.videos import Video
from inline.grading.inspection import measuring_failed
from inline.grading.measure import Measured, measure_by
from inline.grading.parts import Part, PartReader, part_name
from inline.pictures.color import true_color
from inline.pictures.overlay import overlay
from inline.station.arrival_names import ArrivalNames
from models.core.findings import Doubt, Drawing, Findings, Region
from models.core.model import Model
from models.core.sources import Volume

WIDEST_PICTURE_PX = 1280
POLL_S = 0.1


@dataclass(frozen=True)
class Job:
    path: Path
    done: int  # scenes of a video that have their results
    expected_product: str | None
    is_unfinished: bool  # a file in it has a temporary name


@dataclass(frozen=True)
class MeasuredPart:
    part_id: str | None
    done: int  # with this one, unless it failed
    is_the_last: bool
    measured: Measured  # only what the judge and the result need
    drawing: Drawing | None = None


class MeasuringProcess:
    """It starts when it is needed, and again after it has been ended."""

    def __init__(self, setup: Setup, reader: PartReader, patience_s: float) -> None:
        """A part that takes longer than `patience_s` fails."""
        self.setup = setup
        self._reader = reader
        self._patience_s = patience_s
        self._running: tuple[BaseProcess, Connection] | None = None

    def parts(self, job: Job, is_wanted: Callable[[], bool]) -> Generator[MeasuredPart | None, None, None]:
        """None comes after the last. It stops early once they are not wanted, and the process is then ended."""
        if self._running and not self._running[0].is_alive():  # while it was idle, so through no fault of this file
            self.end()
        process, pipe = self._running = self._running or self._start()
        part_id, done, is_finished = None, job.done, False
        give_up_s = time.monotonic() + self._patience_s
        try:
            pipe.send(job)
            while not is_finished and is_wanted():
                if time.monotonic() > give_up_s:
                    process.kill()
                if not pipe.poll(POLL_S):
                    continue
                if isinstance(answer := pipe.recv(), str):
                    part_id = answer
                elif answer is None:
                    is_finished = True
                    yield None
                else:
                    done = answer.done
                    yield answer
                    give_up_s = time.monotonic() + self._patience_s
        except (EOFError, OSError):
            why = "took too long" if time.monotonic() > give_up_s else "crashed"
            yield MeasuredPart(
                part_id, done, True, Measured(failure=Doubt(Reason.measuring_failed, f"measuring {why}"))
            )
        finally:
            if not is_finished:
                self.end()

    def end(self) -> None:
        running, self._running = self._running, None
        if running:
            process, pipe = running
            process.kill()
            process.join()
            pipe.close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        spawning = multiprocessing.get_context("spawn")
        ours, theirs = spawning.Pipe()
        process = spawning.Process(
            target=_serve, args=(theirs, self.setup, self._reader), name="measuring", daemon=True
        )
        process.start()
        theirs.close()
        return process, ours


def _serve(pipe: Connection, setup: Setup, reader: PartReader) -> None:
    """For each job it sends the id, at once in case of a crash; then the parts; and then None."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # they reach the whole group, and would pass for a damaged file
        signal.signal(stop, signal.SIG_IGN)
    with suppress(EOFError, OSError):  # the station has gone
        while True:
            job = pipe.recv()
            names = ArrivalNames(job.path, reader.kind)
            pipe.send(names.part_id)
            for part in _measured_parts(job, names, setup, reader):
                pipe.send(part)
            pipe.send(None)


def _measured_parts(job: Job, names: ArrivalNames, setup: Setup, reader: PartReader) -> Iterator[MeasuredPart]:
    done = job.done
    try:
        if job.is_unfinished:
            raise UserError(f"{job.path} holds a file with a temporary name, so its export has broken off.")
        for part, scene, is_the_last in _parts_after(job.path, done, reader):
            measured = measure_by(setup, part, job.expected_product)
            drawing = _drawing(measured, setup.models_for_all[0])
            done += 1
            yield MeasuredPart(part_name(names.part_id, scene), done, is_the_last, _for_the_judge(measured), drawing)
    except UserError as error:
        yield MeasuredPart(names.part_id, done, True, Measured(failure=Doubt(Reason.unreadable, names.in_words(error))))
    except Exception as error:
        yield MeasuredPart(names.part_id, done, True, measuring_failed(error))


def _parts_after(path: Path, done: int, reader: PartReader) -> Iterator[tuple[Part, int | None, bool]]:
    """Each with its scene's number, and whether it is the last."""
    if reader.kind == "clip":
        video = Video.open(path)
        for scene, clip in enumerate(video.scenes(done), done + 1):
            yield clip, scene, scene == video.scene_count
        return
    part = reader.whole(path)
    if isinstance(part, Volume) and len(part.values) == 1:
        raise UserError(f"{path} is a single slice. Have the scanner save each scan in a folder of its own.")
    yield part, None, True


def _for_the_judge(measured: Measured) -> Measured:
    def without_pixels(found: Findings) -> Findings:
        objects = found.objects and [replace(own, region=_cleared(own.region), features=None) for own in found.objects]
        told = {name: getattr(found, name) for name in ("label", "measurements", "doubts", "outlines")}
        return Findings(None, objects=objects, **told)

    return replace(measured, findings=tuple(map(without_pixels, measured.findings)), cube=None)


def _cleared(region: Region) -> Region:
    return replace(region, planes=region.planes[:, :0, :0], mask=region.mask[:0, :0])


def _drawing(measured: Measured, model: Model) -> Drawing | None:
    findings = measured.findings[0]
    if measured.cube:
        plain = true_color(measured.cube)
        drawing = Drawing(plain, overlay(plain, findings, model))
    elif findings.draw:
        drawing = findings.draw()
    else:
        return None
    scale = min(WIDEST_PICTURE_PX / max(drawing.plain.shape), 1)
    return Drawing(*(cv2.resize(own, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for own in drawing))
