"""The running station: captures in, stored results out."""
