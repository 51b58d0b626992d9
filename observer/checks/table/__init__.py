"""Checks of a table's rows as a whole."""
