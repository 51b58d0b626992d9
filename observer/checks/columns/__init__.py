"""Checks of what single columns, and fields within them, hold."""
