"""The search for foreign matter in a product."""
