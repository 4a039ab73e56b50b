"""The calibration, models and limits that judge a part."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from calibration.calibration import Calibration
from inline.domain.limits import Limits
from inline.files.atomic import replacing
from inline.files.bundles import Saved, copy_model, read_calibration, read_model, write_calibration
from inline.files.reading import reading
from models.core.model import Model


@dataclass(frozen=True)
class Setup:
    calibration: Saved[Calibration] | None
    models: dict[str, Saved[Model]]
    limits: Limits

    def ids(self) -> dict[str, Any]:
        return {
            "calibration": self.calibration.id if self.calibration else None,
            "models": {name: saved.id for name, saved in self.models.items()},
            "limits": self.limits.id,
        }


def write_setup(folder: Path, setup: Setup) -> None:
    """Keep each piece under its id, unless it is there already."""
    if not (path := folder / f"{setup.limits.id}.limits.json").exists():
        with replacing(path) as temporary:
            temporary.write_text(setup.limits.model_dump_json(exclude_none=True), encoding="utf-8")
    if setup.calibration and not (path := folder / f"{setup.calibration.id}.calibration").exists():
        write_calibration(path, setup.calibration.content)
    for model in setup.models.values():
        if not (path := folder / f"{model.id}.model").exists():
            copy_model(path, model)


def read_setup(folder: Path, ids: Mapping[str, Any]) -> Setup:
    return _read_setup(folder, ids["calibration"], tuple(ids["models"].items()), ids["limits"])


@lru_cache(maxsize=1)
def _read_setup(folder: Path, calibration: str | None, models: tuple[tuple[str, str], ...], limits: str) -> Setup:
    with reading(path := folder / f"{limits}.limits.json"):
        accepted = Limits.model_validate_json(path.read_bytes())
    return Setup(
        read_calibration(folder / f"{calibration}.calibration") if calibration else None,
        {name: read_model(folder / f"{identity}.model") for name, identity in models},
        accepted,
    )
