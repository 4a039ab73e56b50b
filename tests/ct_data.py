"""Holds a dissection of the public torso against its model-made labels."""

import csv

import numpy as np
import tifffile

from inline.files.scans import read_scan
from models.volumes.tissues import Tissue

MUSCLE, FAT_UNDER_SKIN, NOT_LABELLED = 1, 2, 255


def torso_figures(folder, classes):
    values = read_scan(folder / "dicom").values
    lean = (values >= 0) & (values <= 200)
    structures, tissues = (tifffile.imread(folder / f"{name}.tif") for name in ("structures", "tissues"))
    with (folder / "structures.csv").open() as file:
        groups = {int(row["label"]): row["group"] for row in csv.DictReader(file)}

    def lean_of(*wanted):
        return lean & np.isin(structures, [label for label, group in groups.items() if group in wanted])

    found, true = (classes == Tissue.fat_under_skin) & (tissues != NOT_LABELLED), tissues == FAT_UNDER_SKIN
    return {
        "organs_removed_pct": 100 * np.mean(classes[lean_of("organ", "vessel")] == Tissue.organs),
        "named_muscles_lost_pct": 100 * np.mean(classes[lean_of("muscle")] != Tissue.lean),
        "all_muscle_lost_pct": 100 * np.mean(classes[lean & (tissues == MUSCLE)] != Tissue.lean),
        "fat_under_skin_dice": 2 * (found & true).sum() / (found.sum() + true.sum()),
    }
