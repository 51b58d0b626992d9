"""Why the root is to blame."""
