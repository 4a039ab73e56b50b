"""What a station keeps, in one SQLite database."""
