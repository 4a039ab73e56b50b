"""Model and calibration files: safetensors arrays plus JSON, with a format version and a content hash."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from calibration.calibration import AnyCalibration, Calibration
from calibration.flat_field import FlatField
from inline.domain.setup import Saved
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.reading import damaged, reading
from models.core import storage
from models.core.errors import ModelError
from models.core.model import Model
from models.migrations import migrated

FORMAT_VERSIONS = {"model": storage.FORMAT_VERSION, "calibration": 2}
ID_DIGITS = 16
_OF_IMAGES = (".tif", ".tiff", ".png", ".jpg", ".npy", ".mat", ".hips", ".hdr", ".raw")
_OF_INPUTS = (*_OF_IMAGES, ".csv", ".xlsx", ".toml", ".calibration", ".model")


def refuse_to_replace_an_input(output: Path, kind: str) -> None:
    """A slip in the name of a model or a calibration must not cost the user an input."""
    if output.suffix.lower() in _OF_INPUTS and output.suffix.lower() != f".{kind}" and output.exists():
        raise UserError(f"{output} exists and is no {kind}. Write to another file.")


def write_model(path: Path, model: Model) -> str:
    return _write(path, "model", storage.FORMAT_VERSION, *storage.to_parts(model))


def id_of(content: Model | AnyCalibration) -> str:
    """The id that it will have once it is written."""
    arrays, facts = storage.to_parts(content) if isinstance(content, Model) else content.to_parts()
    return _digest(arrays, json.dumps(facts))[:ID_DIGITS]


def read_model(path: Path) -> Saved[Model]:
    with reading(path):
        arrays, header = _read(path, "model")
        try:
            model = storage.from_parts(*migrated(arrays, json.loads(header["facts"]), int(header["format_version"])))
        except ModelError as error:
            raise UserError(f"{path}: {error}.") from None
        return Saved(model, header["sha256"][:ID_DIGITS], save(arrays, header))


def copy_model(path: Path, model: Saved[Model]) -> None:
    """In the format that it came in, so that it keeps the id by which results name it."""
    assert model.stored, "only a model that was read from a file can be copied"
    with replacing(path) as temporary:
        temporary.write_bytes(model.stored)


def write_calibration(path: Path, calibration: AnyCalibration) -> str:
    """Only one without a board needs format 2, so the first release can still read every station's."""
    return _write(path, "calibration", 2 if isinstance(calibration, FlatField) else 1, *calibration.to_parts())


def with_id(calibration: Calibration) -> Saved[Calibration]:
    return Saved(calibration, id_of(calibration))


def read_any_calibration(path: Path) -> Saved[AnyCalibration]:
    with reading(path):
        arrays, header = _read(path, "calibration")
        kind = Calibration if "homographies" in arrays else FlatField
        return Saved(kind.from_parts(arrays, json.loads(header["facts"])), header["sha256"][:ID_DIGITS])


def read_calibration(path: Path) -> Saved[Calibration]:
    """One that a station can use."""
    saved = read_any_calibration(path)
    if isinstance(saved.content, FlatField):
        raise UserError(f"{path} holds white and dark alone, and a station needs more. Calibrate again with --board.")
    return Saved(saved.content, saved.id)


def _write(path: Path, kind: str, version: int, arrays: storage.Arrays, facts: dict[str, Any]) -> str:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps(facts, allow_nan=False)
    digest = _digest(arrays, text)
    header = {"kind": kind, "format_version": str(version), "sha256": digest, "facts": text}
    with replacing(path) as temporary:
        temporary.write_bytes(save(arrays, header))
    return digest[:ID_DIGITS]


def _read(path: Path, kind: str) -> tuple[storage.Arrays, dict[str, str]]:
    with safe_open(path, "numpy") as file:
        header = file.metadata() or {}
        if header.get("kind") != kind:
            raise UserError(f"{path} is no {kind} file, but a {header.get('kind', 'file of another program')}.")
        if int(header["format_version"]) > FORMAT_VERSIONS[kind]:
            raise UserError(f"{path} has format {header['format_version']}, from a later release. Upgrade inline.")
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    if _digest(arrays, header["facts"]) != header["sha256"]:
        raise damaged(path)
    return arrays, header


def _digest(arrays: storage.Arrays, facts: str) -> str:
    digest = hashlib.sha256(facts.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
