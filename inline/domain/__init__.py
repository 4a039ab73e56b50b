"""The station's types and rules. Nothing here reads or writes."""
