"""Threads and files."""
