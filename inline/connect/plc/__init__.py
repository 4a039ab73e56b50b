"""The handshake with the PLC that owns the diverter."""
