"""The simulated line. No other package imports the simulator."""
