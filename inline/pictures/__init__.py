"""Cubes, their classes and their heights as pictures for people."""
