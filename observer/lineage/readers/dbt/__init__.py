"""Lineage, owners, freshness limits and runs from dbt artifacts."""
