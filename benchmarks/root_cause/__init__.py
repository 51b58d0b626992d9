"""Random pipelines, broken in known ways and diagnosed by the real cycle."""
