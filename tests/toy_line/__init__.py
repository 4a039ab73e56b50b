"""A line whose parts are tiny, and carry their own number in their pixels, so that a result shows whose it is.

It runs in the real process, through the plug-ins in `plugins.py`. The test is the belt and the PLC.
"""
