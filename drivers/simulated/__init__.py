"""A conveyor with cameras and lights that exist only in software."""
