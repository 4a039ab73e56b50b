"""The plant's other systems: the PLC, a webhook and systemd."""
