"""What a voxel can be."""

from enum import IntEnum

SURFACES = ("skin", "fat", "wall")  # each is the inner side of that layer; the outermost comes first


class Tissue(IntEnum):
    """The numbers are those of `inspect --labels`."""

    outside = 0  # with the table, and the head if that is removed
    air = 1
    fat_under_skin = 2
    other_fat = 3
    lean = 4
    bone = 5
    skin = 6
    organs = 7


COLORS = {
    Tissue.outside: (0, 0, 0),
    Tissue.air: (70, 110, 200),
    Tissue.fat_under_skin: (250, 220, 90),
    Tissue.other_fat: (240, 150, 40),
    Tissue.lean: (200, 45, 50),
    Tissue.bone: (245, 245, 245),
    Tissue.skin: (70, 200, 210),
    Tissue.organs: (80, 170, 90),
}
