"""The source columns behind one expression."""
