"""A small shop to break."""
