"""Asks warehouses about their tables. `connection.connect` is the way in."""
