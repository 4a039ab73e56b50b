"""The Kohonen map of pixels, and the steps that work on it."""
