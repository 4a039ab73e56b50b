"""Totals, exports and report pages."""
