"""From a syntax tree to the source columns behind each of its outputs, in one pass."""
