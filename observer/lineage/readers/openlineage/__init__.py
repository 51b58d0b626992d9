"""Runs and lineage from OpenLineage events."""
