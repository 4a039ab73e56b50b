"""Making calibrations and models from the files that users bring."""
