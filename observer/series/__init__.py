"""A table's measurements over time: its buckets, its history, and when its rows arrive."""
