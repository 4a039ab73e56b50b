"""Replay a station's recordings in your own tests.

from inline.testing import replay

def test_the_new_model_changes_no_verdict():
    parts = replay("recordings/2026-03-02", model="meat-v2.model")
    assert not [part for part in parts if part.verdict_changed]
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.capture import Capture
from inline.domain.result import Result
from inline.files.recordings import read_recording
from inline.grading.replay import CaptureFault, Replacements, Replayed, regrade

__all__ = ["Fault", "Replayed", "Result", "change_frame", "dim_band", "drop_frame", "replay", "shift_band"]

File = str | PathLike[str]
Fault = CaptureFault


def replay(
    recording: File,
    *,
    model: File | None = None,
    calibration: File | None = None,
    limits: File | None = None,
    faults: Sequence[Fault] = (),
) -> list[Replayed]:
    """Grade every recorded part again, after spoiling its capture with each of `faults`."""
    replacements = Replacements(*(Path(file) if file else None for file in (model, calibration, limits)))
    return [regrade(part, replacements, faults) for part in read_recording(Path(recording))]


def change_frame(
    wavelength_nm: float, change: Callable[[NDArray[Any]], NDArray[Any] | None], seqs: Sequence[int] | None = None
) -> Fault:
    """A fault of your own: `change` gets a band's raw counts, and returns others, or None to lose the frame.

    It strikes the parts with the sequence numbers `seqs`, or all.
    """

    def fault(capture: Capture) -> Capture:
        assert capture.recorded is not None
        band = capture.recorded["wavelengths_nm"].index(wavelength_nm)
        frame = capture.frames[band] if capture.frames else None
        is_spared = seqs is not None and capture.recorded["result"]["seq"] not in seqs
        if is_spared or frame is None or frame.pixels is None:
            return capture
        pixels = change(frame.pixels.copy())
        frames = (*capture.frames[:band], replace(frame, pixels=pixels), *capture.frames[band + 1 :])
        problem = f"no frame from {wavelength_nm:g} nm" if pixels is None else capture.problem
        return replace(capture, frames=frames, problem=problem)

    return fault


def drop_frame(wavelength_nm: float, seqs: Sequence[int] | None = None) -> Fault:
    return change_frame(wavelength_nm, lambda pixels: None, seqs)


def dim_band(wavelength_nm: float, factor: float, seqs: Sequence[int] | None = None) -> Fault:
    """As a failing LED would; `factor` is from 0 to 1."""
    return change_frame(wavelength_nm, lambda pixels: (pixels * min(factor, 1)).astype(pixels.dtype), seqs)


def shift_band(wavelength_nm: float, right_px: int, down_px: int = 0, seqs: Sequence[int] | None = None) -> Fault:
    """As a knock to the camera would."""
    return change_frame(wavelength_nm, lambda pixels: np.roll(pixels, (down_px, right_px), (0, 1)), seqs)
