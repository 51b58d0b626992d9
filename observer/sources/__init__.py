"""Sources of lineage, and the one stored graph that they are merged into."""
