"""Which anomaly is the cause of which."""
