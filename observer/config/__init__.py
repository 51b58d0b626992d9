"""YAML to validated settings, with errors that give file and line."""
