"""Choosing a few bands from many."""
