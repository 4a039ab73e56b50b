"""Named numbers that describe a region."""
