"""Checks of jobs, from their runs."""
