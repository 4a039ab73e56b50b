"""From a table of features to a value or a class, chosen and scored by cross-validation."""
