"""Model and calibration files: safetensors arrays plus JSON, with a format version and a content hash."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from calibration.calibration import Calibration
from inline.domain.setup import Saved
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.reading import damaged, reading
from models.core import storage
from models.core.errors import ModelError
from models.core.model import Model
from models.migrations import migrated

FORMAT_VERSIONS = {"model": storage.FORMAT_VERSION, "calibration": 1}
ID_DIGITS = 16


def write_model(path: Path, model: Model) -> str:
    return _write(path, "model", *storage.to_parts(model))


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


def write_calibration(path: Path, calibration: Calibration) -> str:
    return _write(path, "calibration", *calibration.to_parts())


def with_id(calibration: Calibration) -> Saved[Calibration]:
    """The calibration with the id that it will have once it is written."""
    arrays, facts = calibration.to_parts()
    return Saved(calibration, _digest(arrays, json.dumps(facts))[:ID_DIGITS])


def read_calibration(path: Path) -> Saved[Calibration]:
    with reading(path):
        arrays, header = _read(path, "calibration")
        return Saved(Calibration.from_parts(arrays, json.loads(header["facts"])), header["sha256"][:ID_DIGITS])


def _write(path: Path, kind: str, arrays: storage.Arrays, facts: dict[str, Any]) -> str:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps(facts, allow_nan=False)
    digest = _digest(arrays, text)
    header = {"kind": kind, "format_version": str(FORMAT_VERSIONS[kind]), "sha256": digest, "facts": text}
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
