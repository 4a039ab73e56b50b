"""The virtual dissection of a CT scan."""
