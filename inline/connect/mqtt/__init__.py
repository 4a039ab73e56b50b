"""Results, alarms and the status, for a historian. It needs the extra `mqtt`."""
