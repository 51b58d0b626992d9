"""Statistics on arrays: no I/O, and no knowledge of tables."""
