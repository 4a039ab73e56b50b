"""A measuring station for cameras over a conveyor. docs/study/python.md describes the names here.

    model = inline.train("meat", "training/")
    inspection = model.inspect("box.tif")
    inspection.result.measurements["fat_pct"]

Each name is imported when it is first used, so that `import inline` and the command line start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inline.errors import UserError
    from inline.scripting.calibrations import Calibration, calibrate, load_calibration
    from inline.scripting.images import Image, cielab, read_image, write_image
    from inline.scripting.inspections import Inspection
    from inline.scripting.models import Model, load_model, train
    from inline.scripting.studies import BandChoice, choose_bands, features

__all__ = [
    "BandChoice",
    "Calibration",
    "Image",
    "Inspection",
    "Model",
    "UserError",
    "calibrate",
    "choose_bands",
    "cielab",
    "features",
    "load_calibration",
    "load_model",
    "read_image",
    "train",
    "write_image",
]

_NAMES_BY_MODULE = {
    "errors": ("UserError",),
    "scripting.calibrations": ("Calibration", "calibrate", "load_calibration"),
    "scripting.images": ("Image", "cielab", "read_image", "write_image"),
    "scripting.inspections": ("Inspection",),
    "scripting.models": ("Model", "load_model", "train"),
    "scripting.studies": ("BandChoice", "choose_bands", "features"),
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"inline.{module}"), name)
        raise AttributeError(f"module 'inline' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
