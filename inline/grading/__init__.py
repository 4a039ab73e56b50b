"""From a cube to a verdict: the pure functions that the station and the commands share."""
