"""What every model is made of: steps, their findings, recipes, training and storage."""
