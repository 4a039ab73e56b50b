"""The calibration, models and limits that judge a part."""

from dataclasses import dataclass
from typing import Any

from calibration.calibration import Calibration
from inline.files.bundles import Saved
from inline.files.limits import Limits
from models.model import Model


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
