"""What is learned from examples: arrays in, numbers out."""
