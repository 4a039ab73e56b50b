"""What `inspect --labels` writes of a scan or a scene."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

from inline.files.atomic import replacing
from models.core.arrays import Bytes
from models.core.findings import Voxels


def write_voxel_labels(path: Path, voxels: Voxels) -> None:
    """A TIFF with a page for each slice. Its values are the classes' numbers, and its palette shows their colours."""
    palette = np.zeros((3, 256), np.uint16)
    palette[:, : len(voxels.colors)] = 257 * np.array(list(voxels.colors.values())).T
    description = json.dumps({"classes": list(voxels.colors)})
    with replacing(path) as temporary:
        tifffile.imwrite(
            temporary,
            voxels.classes,
            photometric="palette",
            colormap=palette,
            compression="zlib",
            description=description,
            metadata=None,
        )


def write_picture(path: Path, picture: Bytes) -> None:
    with replacing(path) as temporary:
        PIL.Image.fromarray(picture).save(temporary)
