"""A folder that keeps the pieces of setups under their ids."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from inline.domain.limits import Limits
from inline.domain.result import SetupIds
from inline.domain.setup import Setup
from inline.files.atomic import replacing
from inline.files.bundles import copy_model, read_calibration, read_model, write_calibration
from inline.files.reading import reading


def write_setup(folder: Path, setup: Setup) -> None:
    """Add each piece, unless it is there already."""
    if not (path := folder / f"{setup.limits.id}.limits.json").exists():
        with replacing(path) as temporary:
            temporary.write_text(setup.limits.canonical_json, encoding="utf-8")
    if setup.calibration and not (path := folder / f"{setup.calibration.id}.calibration").exists():
        write_calibration(path, setup.calibration.content)
    for model in setup.models.values():
        if not (path := folder / f"{model.id}.model").exists():
            copy_model(path, model)


def read_setup(folder: Path, ids: SetupIds) -> Setup:
    setup = _read_setup(folder, ids.calibration, tuple(ids.models.items()), ids.limits)
    return replace(setup, only_for=ids.only_for) if ids.only_for else setup


@lru_cache(maxsize=1)  # neighbouring parts of a recording share their setup
def _read_setup(folder: Path, calibration_id: str | None, models: tuple[tuple[str, str], ...], limits_id: str) -> Setup:
    with reading(path := folder / f"{limits_id}.limits.json"):
        limits = Limits.model_validate_json(path.read_bytes())
    return Setup(
        read_calibration(folder / f"{calibration_id}.calibration") if calibration_id else None,
        {name: read_model(folder / f"{model_id}.model") for name, model_id in models},
        limits,
    )
