"""Plain data that the stages pass to each other. Imports nothing else of ours."""
