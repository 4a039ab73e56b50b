"""A measuring station for cameras over a conveyor."""
