"""Animals that walk through a passage, from video."""
