"""The running station: captures in, stored results out. Other packages use it through `station.Station`."""
