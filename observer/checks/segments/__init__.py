"""Checks of the rows that share one value of a category."""
