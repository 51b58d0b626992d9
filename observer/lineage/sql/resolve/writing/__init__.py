"""What a statement puts into which tables."""
