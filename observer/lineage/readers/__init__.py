"""One reader for each source of lineage. Each turns what it reads into claims."""
