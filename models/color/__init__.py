"""Colour, as a colorimeter would measure it."""
