"""Steps that find separate objects in an image."""
