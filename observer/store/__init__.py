"""The observer's own database. Each module holds the tables and queries of one subject."""
