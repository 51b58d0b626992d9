"""What is said, before any channel renders it."""
