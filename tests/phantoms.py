"""Drawn CT phantoms, whose volumes follow from their geometry, saved as scanners save them."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

AIR, FAT, LEAN, SKIN, BONE, MARROW, ORGAN = -1000, -100, 60, 90, 700, -60, 35


def joint(fat_mm=20, lean_hu=LEAN):
    """Discs, each drawn over those before: its tissue, what that replaces, its centre, its radius and its value."""
    return [
        ("skin", None, (0, 0), 92.5 + fat_mm, SKIN),
        ("fat_under_skin", "skin", (0, 0), 90 + fat_mm, FAT),
        ("lean", "fat_under_skin", (0, 0), 90, lean_hu),
        ("other_fat", "lean", (-35, -25), 18, FAT),
        ("bone", "lean", (20, 35), 24, BONE),
        ("bone", "bone", (20, 35), 14, MARROW),
    ]


def trunk():
    """A wall around a belly, with an organ and a gut in its fat, and a spine behind."""
    return [
        *joint()[:3],
        ("organs", "lean", (0, -15), 62, FAT),
        ("organs", "organs", (-22, -22), 30, ORGAN),
        ("organs", "organs", (32, -30), 20, ORGAN),
        ("air", "organs", (32, -30), 15, AIR),
        ("bone", "lean", (0, 68), 16, BONE),
    ]


def volumes_ml(discs, length_mm):
    volumes = dict.fromkeys(["skin", "fat_under_skin", "other_fat", "lean", "bone", "organs", "air", None], 0.0)
    for tissue, replaced, _, radius_mm, _ in discs:
        volumes[tissue] += np.pi * radius_mm**2 * length_mm / 1000
        volumes[replaced] -= np.pi * radius_mm**2 * length_mm / 1000
    return {f"{tissue}_ml": ml for tissue, ml in volumes.items() if tissue}


def draw(discs, size=256, pixel_mm=(1.2, 1.2), tilt_deg=0, table=None, noise_hu=8, seed=0):
    """One slice through the cylinders. A tilted gantry sees them stretched. `table` is (gap, thickness, value)."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((size, size)) - size / 2 + rng.uniform(-0.5, 0.5, (2, 1, 1))
    y, x = rows * pixel_mm[0] * np.cos(np.radians(tilt_deg)), columns * pixel_mm[1]
    values = np.full((size, size), float(AIR))
    if table:
        gap_mm, thickness_mm, value = table
        below_mm = y - discs[0][3] - gap_mm
        values[(below_mm > 0) & (below_mm < thickness_mm) & (np.abs(x) < 140)] = value
    for _, _, (centre_x, centre_y), radius_mm, value in discs:
        values[np.hypot(x - centre_x, y - centre_y) < radius_mm] = value
    return (values + rng.normal(0, noise_hu, values.shape)).round().clip(-1024).astype(np.int16)


def write_scan(folder, slices, table_mm=None, pixel_mm=(1.2, 1.2), tilt_deg=0, numbers=None, **tags):
    """`table_mm` is the table's position for each slice. The files' names are in no useful order."""
    folder.mkdir(parents=True, exist_ok=True)
    table_mm = 5.0 * np.arange(len(slices)) if table_mm is None else table_mm
    series, tilt = uid.generate_uid(), np.radians(tilt_deg)
    paths = []
    for index, (values, position_mm) in enumerate(zip(slices, table_mm, strict=True)):
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        file.SOPClassUID, file.Modality, file.SeriesInstanceUID = uid.CTImageStorage, "CT", series
        file.InstanceNumber = numbers[index] if numbers else index + 1
        file.ImagePositionPatient = [-150, -150, round(float(position_mm), 4)]
        file.ImageOrientationPatient = [1, 0, 0, 0, round(np.cos(tilt), 6), round(-np.sin(tilt), 6)]
        file.PixelSpacing, file.SliceThickness, file.KVP = list(pixel_mm), 5, 120
        file.RescaleSlope, file.RescaleIntercept = 1, -1024
        file.SpecificCharacterSet = "ISO_IR 192"
        file.set_pixel_data((values + 1024).astype(np.uint16), "MONOCHROME2", 16)
        file.update(tags)
        paths.append(folder / f"I{index * 37 % 1009}-{series[-6:]}")
        file.save_as(paths[-1], enforce_file_format=True)
    return paths


def write_joint(folder, count=4, fat_mm=20, **tags):
    return write_scan(folder, [draw(joint(fat_mm), seed=seed) for seed in range(count)], **tags)
