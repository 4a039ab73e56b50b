"""Measures the files of a watched folder in a process of its own.

A scan keeps Python busy for seconds, during which the PLC would get no answer. And a damaged file can crash a decoder.
"""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path

import cv2

from inline.domain.reasons import Reason
from inline.errors import UserError
from inline.files.reading import files_under
from inline.files.videos import Video
from inline.grading.inspection import measuring_failed
from inline.grading.measure import Measured, measure
from inline.grading.parts import Part, PartReader, part_name
from inline.pictures.color import true_color
from inline.pictures.overlay import overlay
from models.core.findings import Doubt, Drawing, Findings, Region
from models.core.model import Model
from models.core.sources import Volume

WIDEST_PICTURE_PX = 1280
POLL_S = 0.1


@dataclass(frozen=True)
class MeasuredPart:
    part_id: str | None
    number: int  # from 1; only a video has more than one part
    is_the_last: bool
    measured: Measured  # only what the judge and the result need
    drawing: Drawing | None = None


class MeasuringProcess:
    """It starts when it is needed, and again after it has been ended."""

    def __init__(self, models: list[Model], reader: PartReader) -> None:
        self._arguments = (models, reader)
        self._running: tuple[multiprocessing.process.BaseProcess, Connection] | None = None

    def parts(self, path: Path, done: int, is_wanted: Callable[[], bool]) -> Generator[MeasuredPart, None, None]:
        """Those after the first `done`. It stops early once they are not wanted, and then the process is ended."""
        if self._running and not self._running[0].is_alive():  # while it was idle, so through no fault of this file
            self.end()
        process, pipe = self._running = self._running or self._start()
        part_id, is_finished = None, False
        try:
            pipe.send((path, done))
            while not is_finished and is_wanted():
                if not pipe.poll(POLL_S):
                    continue
                if isinstance(answer := pipe.recv(), MeasuredPart):
                    done, is_finished = answer.number, answer.is_the_last
                    yield answer
                else:
                    part_id = answer
        except (EOFError, OSError):
            process.join()
            failure = Doubt(Reason.measuring_failed, f"measuring it ended with the status {process.exitcode}")
            yield MeasuredPart(part_id, done + 1, True, Measured(failure=failure))
        finally:
            if not is_finished:
                self.end()

    def kill(self) -> None:
        """The part in hand fails. Any thread may call it."""
        if running := self._running:
            running[0].kill()

    def end(self) -> None:
        if running := self._running:
            process, pipe = running
            process.kill()
            process.join()
            pipe.close()
            self._running = None

    def _start(self) -> tuple[multiprocessing.process.BaseProcess, Connection]:
        spawning = multiprocessing.get_context("spawn")
        ours, theirs = spawning.Pipe()
        process = spawning.Process(target=_serve, args=(theirs, *self._arguments), name="measuring", daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _serve(pipe: Connection, models: list[Model], reader: PartReader) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # they reach the whole group, and would pass for a damaged file
        signal.signal(stop, signal.SIG_IGN)
    with suppress(EOFError, OSError):  # the station has gone
        while True:
            path, done = pipe.recv()
            names = _Names(path, reader)
            pipe.send(names.part_id)  # at once, in case of a crash
            for part in _measured_parts(path, done, names, models, reader):
                pipe.send(part)


class _Names:
    """What a result may say of an entry: neither the station's paths, nor the name of a person."""

    def __init__(self, path: Path, reader: PartReader) -> None:
        self._path = path
        self._shown: Callable[[str], str] = str
        if reader.kind == "volume":
            from inline.files.scan_names import names_under, without_names

            names = names_under(path)
            self._shown = lambda name: without_names(name, names)
        self.part_id = self._shown(_as_text(path.name if path.is_dir() else path.stem)) or None

    def in_words(self, error: UserError) -> str:
        words = str(error)
        with suppress(UserError):
            for file in files_under(self._path):
                words = words.replace(str(file), file.name).replace(file.name, self._shown(file.name) or "a file")
        return _as_text(words.replace(str(self._path), self.part_id or "the scan"))


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return name.encode(errors="replace").decode()


def _measured_parts(
    path: Path, done: int, names: _Names, models: list[Model], reader: PartReader
) -> Iterator[MeasuredPart]:
    try:
        for part, scene, is_the_last in _parts_after(path, done, reader):
            measured = measure(part, models)
            part_id = part_name(names.part_id, scene) if names.part_id else None
            yield MeasuredPart(part_id, done + 1, is_the_last, _for_the_judge(measured), _drawing(measured, models[0]))
            done += 1
    except UserError as error:
        yield MeasuredPart(
            names.part_id, done + 1, True, Measured(failure=Doubt(Reason.unreadable, names.in_words(error)))
        )
    except Exception as error:
        yield MeasuredPart(names.part_id, done + 1, True, measuring_failed(error))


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

    return Measured(tuple(map(without_pixels, measured.findings)))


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
