"""Users' images, whatever their format, as arrays (band, y, x)."""

from inline.files.images.raster import Image
from inline.files.images.read import image_files, read_image, select_bands
from inline.files.images.tiff import write_image

__all__ = ["Image", "image_files", "read_image", "select_bands", "write_image"]
