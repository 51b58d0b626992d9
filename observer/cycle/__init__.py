"""The one way through, and its stages. `run.py` puts them in order."""
