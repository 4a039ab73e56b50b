"""Gardasoft RT-series LED controllers, over TCP."""
