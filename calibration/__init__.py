"""Checkerboard geometry, white and black references, and the rectifier that applies both."""
