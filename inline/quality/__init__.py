"""What a quality department asks of a measuring station."""
