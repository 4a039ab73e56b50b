"""Cameras, lights and the simulated line: hardware in, raw counts out."""
