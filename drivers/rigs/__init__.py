"""Rigs, which turn each trigger into one capture of all bands."""
