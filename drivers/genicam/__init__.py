"""GenICam cameras: Basler's through pylon, and other makers' through a GenTL producer."""
