"""The checks, and the loop that evaluates them."""
