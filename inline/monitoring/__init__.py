"""What watches the line: alarms, product drift, instrument drift and metrics."""
