"""Users' images, whatever their format, as arrays (band, y, x)."""

from inline.files.images.raster import Image
from inline.files.images.read import image_files, is_an_image, read_image, select_bands
from inline.files.images.tiff import checked_tiff_name, write_image

__all__ = ["Image", "checked_tiff_name", "image_files", "is_an_image", "read_image", "select_bands", "write_image"]
