"""Control charts: is a series of measurements still like its baseline?"""
