"""The daemon's HTTP side: metrics, OpenLineage intake, the API and the pages."""
