"""A station's folder, and the keys of its station.toml."""
